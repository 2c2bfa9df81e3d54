# Lists the skipped and failed cases in CTest's log of Qt Test programs, and counts all cases.
# CTest itself counts only programs, and shows one that skipped every case as passed.

function end_program() {
    if (program == "" || accounted_for) return
    failed++
    print "FAIL!  : " program " crashed, timed out or did not start"
}

/^[0-9]+\/[0-9]+ Testing: / { end_program(); program = $3; accounted_for = 0 }
/^Test Passed\.$/ { accounted_for = 1 }

/^(PASS|XFAIL) +: / && !/::(init|cleanup)TestCase\(/ { passed++ }
/^SKIP +: / { skipped++; print }
/^(FAIL!|XPASS) +: / { failed++; accounted_for = 1; print }

END {
    end_program()
    printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
}
