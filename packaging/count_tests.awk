# Lists the skipped and failed cases in CTest's log of Qt Test programs, and counts all cases.
# CTest itself counts only programs, and shows one that skipped every case as passed.

/^[0-9]+\/[0-9]+ Testing: / { program = $3; program_failures = 0 }

/^(PASS|XFAIL) +: / && !/::(init|cleanup)TestCase\(/ { passed++ }
/^SKIP +: / { skipped++; print }
/^(FAIL!|XPASS) +: / { failed++; program_failures++; print }
/^Unable to find executable/ { failed++; print }

/^Test Failed\.$/ && program_failures == 0 {
    failed++
    print "FAIL!  : " program " crashed or timed out"
}

END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }
