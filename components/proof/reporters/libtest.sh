# Cargo and nextest start each test executable through this script. It takes the results from
# libtest's log file, which the tests' own output cannot reach.
report=$DEEPWORK_REPORT
unset DEEPWORK_REPORT
case " $* " in *" --list "* | */rustdoctest*) report= ;; esac
if [ -z "$report" ] || ! grep -q 'Write logs to the specified file' "$1"; then
    exec "$@"
fi

program=$1
shift
unit=${program##*/}
log=$report.$$
: >"$log"
"$program" --list "$@" >"$log.list"
"$program" --logfile "$log" "$@"
status=$?

# A listed test with no result ended the process, or never got its turn.
awk -v unit="${unit%-*}" '
    BEGIN { print "begin\t" unit }
    FILENAME == ARGV[1] { result[$NF] = $1; next }
    sub(/: test$/, "") {
        status = result[$0] == "ok" ? "pass" : result[$0] ~ /^ignored/ ? "skip" : "fail"
        print status "\t\t" unit "::" $0
    }
    END { print "end\t" unit }
' "$log" "$log.list" >"$log.lines"
cat "$log.lines" >>"$report"
rm -f "$log" "$log.list" "$log.lines"
exit $status
