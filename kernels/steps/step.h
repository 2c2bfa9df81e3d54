// The operations that cost too little to need code for each device. team.h says how they are
// written. A new one is a struct and an entry here.
#pragma once

#include <variant>

#include "steps/absorb_log.h"
#include "steps/basic.h"
#include "steps/convolution.h"
#include "steps/encoder.h"
#include "steps/fetch_experts.h"
#include "steps/indexer.h"
#include "steps/mamba.h"
#include "steps/streams.h"

namespace spillway {

struct Step
    : std::variant<steps::Clear, steps::CopyHeads, steps::GroupNorm, steps::Silu, steps::Convolve,
                   steps::MambaScan, steps::MergeStreams, steps::AddToStreams, steps::GateValue,
                   steps::PoolKeys, steps::TreatQueries, steps::ScoreBlocks, steps::PickBlocks,
                   steps::LogMamba, steps::AbsorbDeltas, steps::AbsorbConvolution,
                   steps::AbsorbMamba, steps::LayerNorm, steps::Adjust, steps::AdmitExperts,
                   steps::AdmitGuesses, steps::FetchExperts, steps::CollectExperts> {
    using variant::variant;

    template <class Visitor>
    auto visit(Visitor visitor) const {
        return std::visit(visitor, static_cast<const variant&>(*this));
    }
    [[nodiscard]] const char* name() const {
        return visit([]<class Kind>(const Kind& /*step*/) { return Kind::name; });
    }
};

}  // namespace spillway
