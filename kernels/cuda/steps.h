// Like launch.h, for the kernels that only some architectures need.
#pragma once

#include "cuda/launch.h"
#include "head_products.h"
#include "steps/step.h"

namespace spillway::cuda {

cudaError_t run_step(const LaunchContext& context, const Step& step);
cudaError_t project_heads(const LaunchContext& context, const HeadProducts& products);

/// Those that `fetch_aside` keeps to itself while it runs.
inline constexpr int fetching_multiprocessors = 4;
/// FetchExperts, for a stream that runs beside other kernels.
cudaError_t fetch_aside(LaunchContext context, const ExpertFetches* fetches);

}  // namespace spillway::cuda
