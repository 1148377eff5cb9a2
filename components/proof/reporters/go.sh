# `go test` starts each test executable through this script. Under `-test.v=test2json` the testing
# package puts a control character before its own lines, which sets them apart from the tests'.
report=$DEEPWORK_REPORT
unset DEEPWORK_REPORT GOFLAGS
case $1 in *.test) ;; *) report= ;; esac
if [ -z "$report" ]; then
    exec "$@"
fi

top=$PWD
while [ -n "$top" ] && [ ! -e "$top/.git" ]; do
    top=${top%/*}
done
log=$report.$$
"$@" -test.v=test2json -test.failfast=false >"$log" 2>&1
status=$?

# The `=== NAME` lines only say which test prints next.
awk '!/^\026=== NAME/ { gsub(/\026/, ""); print }' "$log"
awk -v unit=".${PWD#"$top"}" '
    BEGIN { print "begin\t" unit }
    !sub(/^.*\026 */, "") { next }
    /^--- (PASS|FAIL|SKIP): / { print tolower(substr($2, 1, 4)) "\t\t" unit "::" $3 }
    /^(PASS|FAIL)$/ { print "end\t" unit }
' "$log" >"$log.lines"
cat "$log.lines" >>"$report"
rm -f "$log" "$log.lines"
exit $status
