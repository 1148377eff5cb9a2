# Cargo and nextest start each test executable through this script. It asks the harness for its
# tests, and takes their results from its log file, which the tests' own output cannot reach.
# Where a harness writes no log, its output must do.
report=$DEEPWORK_REPORT
unset DEEPWORK_REPORT
program=$1
shift
case " $program $* " in *" --list "* | */rustdoctest*) report= ;; esac
# `cargo run` comes here too. Only a test's name ends in a hash.
unit=$(expr "/$program" : '.*/\(.*\)-[0-9a-f]\{16\}$')
if [ -z "$report" ] || [ -z "$unit" ]; then
    exec "$program" "$@"
fi

log=$report.$$
trap 'rm -f "$log" "$log".*' EXIT
touch "$log" "$log.list" "$log.out"
logs=
# Any other program might take `--list` as a reason to run.
if grep -q 'List all tests and benchmarks' "$program"; then
    # Only the usual format names every test.
    previous=
    for word; do
        shift
        case $word in
        -q | --quiet | --format | --format=*) ;;
        *) [ "$previous" = --format ] || set -- "$@" "$word" ;;
        esac
        previous=$word
    done
    "$program" --list "$@" >"$log.list"
    # A harness that still honours `--logfile` writes its list there too.
    "$program" --logfile "$log" --list "$@" >/dev/null 2>&1 && [ -s "$log" ] && logs=yes
    : >"$log"
fi

if [ -n "$logs" ]; then
    "$program" --logfile "$log" "$@"
    status=$?
    # libtest-mimic writes to the log what libtest prints.
    if grep -q '^running [0-9]* tests\{0,1\}$' "$log"; then cat "$log"; fi
else
    "$program" "$@" >"$log.out"
    status=$?
    cat "$log.out"
fi

awk -v unit="$unit" -v logs="$logs" -v status="$status" '
    function verdict(word) { return word == "ok" ? "pass" : word ~ /^ignored/ ? "skip" : "fail" }
    function tidy(name) {
        gsub(/[ \t]+/, " ", name)
        gsub(/^ | $| - should panic$/, "", name)
        return name
    }

    { gsub(/\033(\[[0-9;]*m|\(B)|\017/, "") }
    FILENAME == ARGV[1] { if (sub(/: test$/, "")) names[++listed] = tidy($0); next }
    /^running [0-9]+ tests?$/ && !started { started = 1; announced = $2; next }
    !started { if (logs) result[$NF] = verdict($1); next }
    /^test result: / { ended = 1; passed = $4; failed = $6; next }
    /^failures:$/ { failures++; next }
    failures && /^    / { blamed[tidy(substr($0, 5))] = failures; next }
    !failures && /^test / && (at = index($0, " ... ")) {
        name = tidy(substr($0, 6, at - 6))
        split(substr($0, at + 5), words, " ")
        if (name in result) next
        result[name] = verdict(words[1])
        printed[++seen] = name
    }

    END {
        if (!logs && !started) exit
        if (!logs) {
            if (!listed) for (; listed < seen; listed++) names[listed + 1] = printed[listed + 1]
            # What tests print can tear a line, so the summary decides, if it accounts for all.
            for (i = 1; i <= listed; i++) {
                name = names[i]
                told[name] = failures && blamed[name] == failures ? "fail" : result[name] == "skip" ? "skip" : "pass"
                count[told[name]]++
            }
            sound = ended && passed == count["pass"] + 0 && failed == count["fail"] + 0 && (failed > 0) == (status > 0)
            for (name in told) if (sound) result[name] = told[name]
        }
        print (logs ? "begin" : "printing") "\t" unit
        # A listed test with no result ended the process, or never got its turn.
        for (i = 1; i <= listed; i++) print (result[names[i]] ? result[names[i]] : "fail") "\t\t" unit "::" names[i]
        if (logs || status || sound || (ended && seen == announced && seen == listed)) print "end\t" unit
    }
' "$log.list" "$log" "$log.out" >"$log.lines"
cat "$log.lines" >>"$report"
exit $status
