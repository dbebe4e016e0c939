#!/usr/bin/env bash
# The knaster command as a user runs it.
# shellcheck disable=SC2016 # The names of egglog's globals begin with $.
# shellcheck source=tests/client/cli_harness.sh
source tests/client/cli_harness.sh

test_info_names_the_backend() {
  mentions "^device: $backend" knaster info
  mentions "^device: $backend" private info
  mentions '64.0 MiB limit' private info --memory-limit 64MiB
}

test_canonicalize() {
  local rewrites='x<<1:x*2|(x<<1)/2:(x*2)/2|(x<<1)/2+y:(x*2)/2+y|' merges=$examples/division-merges.txt
  prints "$rewrites" private canonicalize "$examples/division.json" --merge "$merges" -o closed.json.gz
  prints 'e: e-graph, 8 rows, 7 classes, version 1|' knaster upload closed.json.gz --as e
  prints '' knaster canonicalize @e

  mentions '10 rows' knaster upload - --as e <"$examples/division.json"
  printf 'x y\n\nx nothing\n' >unknown.txt
  exits 1 'unknown.txt:3: the e-graph has no class "nothing"' knaster canonicalize @e --merge unknown.txt
  exits 1 'cannot write nowhere/a.json' knaster canonicalize @e --merge "$merges" -o nowhere/a.json
  prints 'x<<1:x*2|(x<<1)/2:(x*2)/2|' knaster canonicalize @e --merge - --max-rounds 1 <"$merges"
  grep -q 'not converged' stderr || fail 'no warning of the round limit'
  prints '(x<<1)/2+y:(x*2)/2+y|' knaster canonicalize @e
  prints '' knaster download e -o resident.json
  cmp resident.json <(gzip -dc closed.json.gz)
}

test_run_shows_plans() {
  printf '%s\n' '(relation A (i64 String)) (relation B (i64)) (relation Never (i64))' >plans.egg
  printf '(A %d "\033[2J") ' {1..12} >>plans.egg
  printf '(rule ((A x s) (> x 9)) ((B x)) :name "large") (rule ((Never x)) ((B x)) :name "idle")
    (rule ((A x "\033[2J")) ((B x)) :name "loud") (run 1)' >>plans.egg
  mentions '^knaster:     pass 1 finds matches$' knaster run plans.egg --plans
  mv both plans.txt
  mentions '^knaster:       scan  ...  12 tried  12 passed  (A x s)$' cat plans.txt
  mentions '^knaster:       test       12 tried   3 passed  (> x 9)$' cat plans.txt
  mentions '^knaster:   0 matches in .*: idle$' cat plans.txt
  mentions '^knaster:       empty table  .* (Never x)$' cat plans.txt
  mentions '\[2J' cat plans.txt
  ! grep -q $'\033' plans.txt || fail 'a plan has a control character'
  mentions 'large' knaster run plans.egg --rule-progress
  ! grep -q 'pass 1\|idle' both || fail '--rule-progress shows plans'
}

test_run() {
  mentions '^(Shl (Add (Var ".") (Var ".")) (Num 3))$' private run "$examples/strength.egg"
  echo '(datatype T (Z) (S T)) (let $two (S (S (Z))))' >numbers.egg
  echo '(rewrite (S (S x)) x :name "halve") (run 5) (extract $two)' >halve.egg
  prints '(Z)|' knaster run numbers.egg - -o halved.json <halve.egg
  mentions '"op": "S"' cat halved.json
  prints '' knaster ls

  prints '' knaster run numbers.egg --keep n
  exits 1 'pass --on @n' knaster run halve.egg --keep n
  mentions '^knaster:   1 match in .*: halve$' knaster run halve.egg --on @n --dry-run --rule-progress
  prints '$two:3:(S (S (Z)))|' knaster extract @n --roots '$two' --terms
  mentions '^knaster: iteration 1: .* rows, 2 classes' knaster run halve.egg --on @n --progress
  prints '$two:1:(Z)|' knaster extract @n --roots '$two' --terms

  echo '{"nodes": {"z": {"op": "Z", "eclass": "0"}, "s": {"op": "S", "children": ["z"], "eclass": "1"}}}' >one.json
  prints '1|' knaster run - --on one.json <<<'(datatype T (Z) (S T)) (check (S (Z))) (print-size S)'
}

test_run_points_at_what_failed() {
  printf '(relation R (i64))\n  (R "x")' >typed.egg
  exits 1 'typed.egg:2:6: ' knaster run - <<<'(include "typed.egg")'
  echo '(relation R (i64))' >header.egg
  exits 1 'standard input:2:24: ' knaster run - --keep r <<<$'\n(include "header.egg") (check (R 1))'
  grep -qF '(check (R 1))' stderr || fail "no offending text in: $(cat stderr)"
  echo '(include "loop.egg")' >loop.egg
  exits 1 'loop.egg:1:1: the includes form a cycle' knaster run loop.egg
  exits 1 'absent.egg: No such file' knaster run absent.egg
  exits 1 'cannot write nowhere/a.json' knaster run header.egg --keep r -o nowhere/a.json
  prints '' knaster ls
  exits 2 'need --scheduler backoff' knaster run header.egg --ban-length 2
  exits 2 'fork it first' knaster run header.egg --on @a --keep b
  exits 2 'write --on @a' knaster run @a
  exits 2 'not expected: --nothing' knaster run header.egg --nothing
  [[ $(<stderr) == 'knaster: The '* ]] || fail "the program is named twice: $(<stderr)"
}

test_run_reads_and_writes_files() {
  mkdir facts
  printf '1\t2\r\n2\t3\r\n' >facts/edges.tsv
  echo stale >table.csv
  echo '(relation E (i64 i64)) (input E "edges.tsv") (fail (input E "absent")) (output "log" 1 "a")
    (print-function E 1 :file "table.csv" :mode csv) (print-size E)' >files.egg
  prints '2|' knaster run files.egg -F facts
  prints '2|' private run files.egg -F facts
  prints '1|"a"|1|"a"|' cat facts/log
  [[ $(cat table.csv) == E,1,2* ]] || fail "the table is $(cat table.csv)"
}

test_run_stops_at_a_limit() {
  echo '(relation N (i64)) (N 0) (N 100) (rule ((N n)) ((N (+ n 1)))) (run 1000000000) (check (N 100))' >count.egg
  mentions 'count.egg:1:63: stopped at the iteration limit' knaster run count.egg --max-iterations 2 --keep n -q
  prints '6|' knaster run - --on @n <<<'(print-size N)'
  exits 1 'the check failed, after a limit' knaster run count.egg - --max-iterations 2 <<<'(check (N 3))'
  mentions 'row limit' knaster run count.egg --max-rows 9
  mentions 'time limit' knaster run count.egg --max-time 50ms
  mentions 'memory limit' knaster run count.egg --max-memory 1KiB
  mentions 'banned' knaster run count.egg --max-iterations 3 --scheduler backoff --match-limit 1 --rule-progress
  exits 1 'timed out' knaster run count.egg --timeout 0.3
}

test_extract() {
  echo '{"nodes": {"a": {"op": "a", "eclass": "A", "cost": 2}, "b": {"op": "b", "eclass": "B", "cost": 3.5},
    "f": {"op": "f", "children": ["a", "a"], "eclass": "top"}, "g": {"op": "g", "children": ["b"], "eclass": "top"}},
    "root_eclasses": ["top", "none", "A", "top"]}' >e.json
  prints 'top:4.5|none:inf|A:2|top:4.5|' private extract e.json
  mentions e-graph knaster upload e.json --as e
  prints 'top:3:(f a a)|none:inf|A:2:a|top:3:(f a a)|' knaster extract @e --dag --terms
  prints 'top:4.5:(g b)|top:5:(f a a)|none:inf|' knaster extract @e --roots top,none --variants 3
  printf 'cost,op\r\ninf,g\r\n1,zz\r\n9,a\r\n' >costs.csv
  prints 'top:1.5|' knaster extract @e --roots top --costs costs.csv --cost a=0.25
  grep -qF 'costs.csv:3: the e-graph has no op "zz"' stderr || fail "no warning in: $(cat stderr)"
  exits 1 '@e: ' knaster extract @e --cost zz=1
  exits 1 'e.json: ' knaster extract e.json --roots nobody
  exits 1 'standard input:1: "-1" is not a cost' knaster extract @e --costs - <<<'a -1'
  exits 2 'is not OP=COST' knaster extract @e --cost a
  sed 's/3.5/-1/' e.json >negative.json
  exits 1 'negative.json: row 1 ("b")' knaster extract negative.json
  exits 1 'is an egglog program' knaster extract "$examples/strength.egg"
  mentions 'has no costs' knaster extract @e --costs /dev/null
  mentions 'no roots' knaster extract - <<<'{"nodes": {}}'
}

test_search() {
  prints 'x*2:x|' private search "$examples/division.json" '(* a 2)'
  knaster run - --keep r <<<'(relation R (i64 String)) (R 1 "a") (R 2 "b") (R 3 "c")'
  knaster search @r '(R n s) (> n 1)' >matches.tsv
  prints '2:"b"|3:"c"|' cut -f2- matches.tsv
  mentions 'matches are missing' knaster search @r '(R n s)' --max-matches 1
  exits 1 ':1:' knaster search @r '(R n'
}

test_show() {
  prints '' private show "$examples/division.json" -o all.dot
  prints '10|' grep -c '^ *r[0-9]* \[' all.dot
  knaster run "$examples/strength.egg" --keep s
  mentions 'label="\\"x\\""' knaster show @s --around '$x' --depth 1
  exits 1 'choose a part with --around' knaster show @s --max-rows 5 -o large.dot
  exits 1 'lower --depth' knaster show @s --max-rows 5 --around '$sum' -o large.dot
  exits 1 '@s: ' knaster show @s --around nobody
  [[ ! -e large.dot ]] || fail 'a refusal left a file'
}

test_searches_spell_nodes_as_the_input_does() {
  mentions '8 nodes, 8 edges' knaster upload "$examples/modules.csv" --as g
  for graph in "$examples/modules.csv" @g; do
    prints 'parser|storage|mocks|clock|' knaster step "$graph" --from app,mocks
    prints 'mocks|' knaster step "$graph" --from app --kinds test --dense-threshold 0
    prints 'app:0|parser:1|storage:1|lexer:2|unicode:2|' knaster reach "$graph" --from app --kinds import
    prints 'storage:0|compression:1|' knaster reach "$graph" --from storage --kinds test,0x4
    prints 'storage:1|lexer:1|unicode:0|' knaster reach "$graph" --from unicode --backward --max-depth 1
    prints 'app|storage|unicode|' knaster path "$graph" --from app --to unicode
    exits 1 'no path' knaster path "$graph" --from clock --to app
    exits 1 'nobody' knaster reach "$graph" --from nobody
    exits 1 "$graph: there is no kind" knaster reach "$graph" --from app --kinds nothing
  done
  printf '%%%%MatrixMarket matrix coordinate pattern symmetric\n4 4 2\n2 1\n3 2\n' >m.mtx
  prints '1:2|2:1|3:0|' private reach m.mtx --from 3
  prints '4:0|' knaster reach m.mtx --from 4 --kinds 1
  exits 1 'm.mtx' knaster reach m.mtx --from 0
  prints '\x1b[2J|' knaster step - --from '"a,b"' < <(printf 'a,b\t\033[2J\n')
}

test_each_source_has_its_own_search() {
  local each=(knaster reach "$examples/modules.csv" --each --from 'lexer,mocks')
  prints 'lexer:lexer|lexer:unicode|mocks:mocks|mocks:clock|' "${each[@]}"
  prints 'lexer:3|mocks:2|' "${each[@]}" --counts --backward
  prints 'lexer:unicode|mocks:clock|' "${each[@]}" --sinks clock,app,unicode
  prints ':clock:lexer|lexer:0:1|mocks:0:0|' "${each[@]}" --sinks clock,lexer --table --max-depth 0
  exits 1 'modules.csv: there is no node "nobody"' "${each[@]}" --sinks nobody
  exits 2 '--table requires --sinks' "${each[@]}" --table
}

test_returns_match_their_calls() {
  printf 'a x call s1\nb x CALL_I s2\nx y copy\ny ra ret s1\ny rb ret_i s2\n' >flow.txt
  prints 'a|x|y|ra|' private reach flow.txt --from a --matched-calls
  mentions 'version 1' knaster upload flow.txt --as g
  prints 'x|y|ra|rb|' knaster reach @g --from x --matched-calls
  prints 'x|b|y|rb|' knaster reach @g --from rb --matched-calls --backward
  grep -q cached stderr || fail 'the summaries were computed again'
  prints 'a|x|' knaster reach @g --from a --matched-calls --kinds call,ret
  prints 'a:ra|b:rb|' knaster reach @g --from a,b --matched-calls --each --sinks ra,rb
  exits 2 'excludes' knaster reach @g --from a --matched-calls --max-depth 2
  mentions 'every path is valid' knaster reach "$examples/modules.csv" --from app --matched-calls
}

test_return_is_ret_and_other_kinds_have_no_site() {
  printf 'a\tx\tcall\ts1\nb\tx\tcall\ts2\nx\ty\ny\tra\treturn\ts1\ny\trb\treturn\ts2\n' >flow.tsv
  prints 'a|x|y|ra|' knaster reach flow.tsv --from a --matched-calls
  mentions 'version 1' knaster upload flow.tsv --as g
  prints 'ra|rb|' knaster step @g --from y --kinds ret
  mentions '4 edges' knaster edit g --remove - <<<'y rb ret s2'
  exits 1 'input:1: the site "s3" stands on the kind "invoke"' knaster edit g --add - <<<'c x invoke s3'

  sed s/return/leave/ flow.tsv >other.tsv
  exits 1 'other.tsv:4: the site "s1" stands on the kind "leave"' knaster reach other.tsv --from a --matched-calls
  mentions 'version 1' knaster upload other.tsv --as other
  exits 1 '--matched-calls cannot be used' knaster reach @other --from a --matched-calls
  prints 'ra|rb|' knaster step @other --from y --kinds leave
}

test_files_of_other_tools_are_read_and_written() {
  local file
  printf 'c note\np sp 3 2\na 2 1 70\na 3 2 15\n' >roads.txt
  prints '1:0|' knaster reach roads.txt --from 1
  prints '1:0|2:1|3:2|' knaster reach roads.txt --from 1 --undirected
  mentions '3 nodes, 4 edges' knaster upload roads.txt --as g --undirected
  exits 2 'pass it to upload' knaster reach @g --from 1 --undirected
  for file in g.metis.zst g.gr.xz g.konect.bz2 g.adjlist.zip g.graph; do
    prints '' knaster download g -o "$file"
    prints '1:0|2:1|3:2|' knaster reach "$file" --from 1
  done
  knaster download g -o g.txt --format METIS
  exits 1 '--format metis or --format edges' knaster reach g.txt --from 1
  prints '3|2|' knaster path g.txt --from 3 --to 2 --format metis
  exits 1 '--format blanks' knaster step - --from a <<<'a #x'
  prints '#x|' knaster step - --from a --format blanks <<<'a #x'
  prints 'target|' knaster step - --from source --no-header <<<'source target'
}

test_regions_are_not_taken_for_a_graph() {
  printf '1\t10\t20\tp\t0\t.\t5.1\t-1\t-1\t4\n' >peaks.narrowPeak
  mentions 'regions, 1 row' knaster upload peaks.narrowPeak --as r
  exits 1 'is not a graph' knaster reach peaks.narrowPeak --from 1
  exits 1 'pass --format bed or --format edges' knaster upload - --as r <peaks.narrowPeak
  mentions 'regions, 6 rows' knaster upload - --as r <"$examples/peaks.bed"
  prints '1:99:101|' knaster regions - --format vcf <<<$'1\t100\t15041\tAC\tA'
  exits 1 'not as VCF' knaster regions @r -o r.vcf
  exits 2 'is not one of bed' knaster regions peaks.narrowPeak --format mtx
}

test_edits_are_whole_and_leave_forks_alone() {
  printf 'a x call s1\nx y copy\ny ra ret s1\n' >flow.txt
  mentions 'version 1' knaster upload flow.txt --as g
  prints 'a|x|y|ra|' knaster reach @g --from a --matched-calls
  mentions 'version 1' knaster fork g old
  printf 'y rb ret s2\nb x call s2\nrb log store\n' >new.txt
  printf 'y ra\nx nowhere\n' >gone.txt
  exits 1 'gone.txt: there is no edge from "x" to "nowhere"' knaster edit g --add new.txt --remove gone.txt
  local edit=(knaster edit @g --add new.txt --remove gone.txt --ignore-missing --expected-version 1)
  prints 'g: 7 nodes, 5 edges, version 2|' "${edit[@]}" --request-id once
  prints 'g: 7 nodes, 5 edges, version 2|' "${edit[@]}" --request-id once
  exits 1 'version' "${edit[@]}"
  prints 'a:3|b:5|' knaster reach @g --from a,b --matched-calls --each --counts
  prints 'a|x|y|ra|' knaster reach @old --from a --matched-calls
  exits 1 'no node "b"' knaster reach @old --from b
  mentions 'version 3' knaster edit g --add - <<<'a plain'
  prints 'x|' knaster step @g --from a --kinds call
  prints 'x|plain|' knaster step @g --from a
  exits 1 'is a weight' knaster edit g --add - <<<'a b 0.5'
  exits 2 '--add or --remove' knaster edit g
  exits 1 'no image' knaster edit absent --add new.txt

  printf '%%%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n' >m.mtx
  mentions '2 nodes' knaster upload m.mtx --as m
  mentions '5 nodes' knaster edit m --add - <<<'2 5'
  prints '1:0|2:1|5:2|' knaster reach @m --from 1
  exits 1 'numbered from 1' knaster edit m --add - <<<'2 0'
  exits 1 'not an edge list' knaster edit m --add m.mtx
}

test_weights_only_stand_in_the_way_of_kinds() {
  printf 'a b 1\nb c 0.5\n' >weighted.txt
  mentions '3 nodes' knaster upload weighted.txt --as w
  prints 'a:0|b:1|c:2|' knaster reach @w --from a
  exits 1 'weighted.txt:2: "0.5" is a weight' knaster reach weighted.txt --from a --kinds 1
  exits 1 '--kinds cannot be used' knaster reach @w --from a --kinds 1
}

test_explode() {
  echo '{"num_procs": 1, "blocks_per_proc": 2, "facts_per_proc": 2, "intra_edges": [[0, 0, 1]],
    "flow_gen": [[0, 0, 1]], "flow_kill": [[0, 0, 1]]}' >rules.json
  local csr='{"row_ptr": [0, 2, 2, 2, 2], "col_idx": [2, 3]}|'
  prints "$csr" knaster explode rules.json --keep x
  prints "$csr" knaster download x -o - --format csr
  prints '0:0|2:1|3:1|' knaster reach @x --from 0
  prints '0|3|' knaster path rules.json --from 0 --to 3
  prints '{"row_ptr": [0], "col_idx": []}|' knaster explode - \
    <<<'{"num_procs": 0, "blocks_per_proc": 0, "facts_per_proc": 0}'
}

test_images() {
  printf 'a,b,call,7\nb,c,ret,7\n' >g.csv
  mentions 'version 1' knaster upload g.csv --as g
  mentions '^copy: graph' knaster fork g @copy
  prints '' knaster download copy -o copy.csv
  cmp g.csv copy.csv
  mentions 'keeps no names' knaster download g -o g.mtx
  prints '1|2|3|' knaster path g.mtx --from 1 --to 3
  head -c 9000000 /dev/urandom | gzip -1 >bytes.gz
  mentions 'buffer' knaster upload bytes.gz --as ls --format raw
  prints '' knaster download ls -o bytes.copy
  cmp bytes.gz bytes.copy
  [[ $(knaster ls | cut -d' ' -f1 | xargs) == 'copy g ls' ]] || fail 'wrong listing'
  prints '' knaster ls --workspace elsewhere
  exits 1 'needs the kind e-graph' knaster canonicalize @g
  exits 1 'missing' knaster rm g missing ls copy
  prints '' knaster ls
}

test_failures_leave_no_image_and_no_file() {
  head -c 300 "$examples/division.json" >cut.json
  gzip -c "$examples/modules.csv" | head -c 60 >cut.gz
  exits 1 'cut.json:7:' knaster upload cut.json --as a
  exits 1 'cut.gz: the gzip data is truncated' knaster upload cut.gz --as a
  exits 1 'cannot upload standard input' knaster upload - --as a <<<'{"row_ptr": [0, 1], "col_idx": [5]}'
  exits 1 'absent.txt: No such file' knaster reach absent.txt --from a
  exits 1 'nobody' knaster reach "$examples/modules.csv" --from nobody
  exits 1 'data-dir' knaster upload "$examples/modules.csv" --as a --durable
  exits 1 'absent' knaster download absent -o never.json
  exits 1 'pass --server' private reach @a --from a
  exits 1 "unix:$sockets/none" knaster ls --server "unix:$sockets/none"
  [[ ! -e never.json ]] || fail 'a failed download left a file'
  prints '' knaster ls
}

test_usage() {
  mentions '--from' knaster reach --help
  mentions '^knaster [0-9]' knaster --version
  exits 2 'a command is required' knaster
  exits 2 'no command "fly"' knaster fly
  exits 2 '--from is required' knaster reach g
  exits 2 'from 0 to 100' knaster step g --from a --dense-threshold 101
  exits 2 '--memory-limit' private ls --memory-limit lots
  exits 2 '--threads' knaster ls --threads 0
  exits 2 'standard input' knaster canonicalize - --merge -
}

test_a_closed_pipe_is_no_error() {
  seq 100000 | sed 's/^/hub /' >star.txt
  [[ $(knaster reach star.txt --from hub 2>stderr | head -1) == $'hub\t0' ]] || fail 'wrong first line'
  ! grep -qi 'pipe' stderr || fail "$(cat stderr)"
}

test_timeout() {
  kill -STOP "$daemon"
  exits 1 'timed out' knaster ls --timeout 0.2
  kill -CONT "$daemon"
}

has_images() { [[ -n $(knaster ls) ]]; }
is_gone() { [[ ! -e /proc/$1 || $(ps -o stat= -p "$1") == Z* ]]; }

# Opening a named pipe for -o holds the command at a known point, after its upload.
test_a_signal_removes_the_temporary_image() {
  mkfifo held
  "$program" canonicalize "$examples/division.json" -o held &
  local client=$! status=0
  eventually has_images
  mentions '^tmp-.* expire=20s ' knaster ls
  kill -TERM "$client"
  cat held >/dev/null
  wait "$client" || status=$?
  [[ $status == 143 ]] || fail "exited with $status"
  prints '' knaster ls
}

test_the_private_daemon_dies_with_a_killed_client() {
  mkfifo stuck
  local long child
  long=$PWD/$(printf 'x%.0s' {1..120})
  mkdir "$long"
  TMPDIR=$long prints 'app|' private path "$examples/modules.csv" --from app --to app
  KNASTER_SERVER='' TMPDIR=$sockets "$program" --backend "$backend" canonicalize "$examples/division.json" -o stuck &
  local client=$!
  eventually compgen -G "$sockets/knaster-*/socket"
  child=$(pgrep -P "$client")
  kill -KILL "$client"
  eventually is_gone "$child"
}

test_regions() {
  local merged='chr1:0:12|chr1:20:30|chr10:7:7|chr2:5:9|'
  prints "$merged" private regions "$examples/peaks.bed"
  prints 'chr1:0:10|chr1:10:12|chr1:20:30|chr1:22:25|chr10:7:7|chr2:5:9|' knaster regions - --sort-only <"$examples/peaks.bed"
  prints 'peaks: regions, 6 rows, version 1|' knaster upload "$examples/peaks.bed" --as peaks
  prints '' knaster regions @peaks --keep merged -o merged.bed.gz
  prints "$merged" zcat merged.bed.gz
  prints "$merged" knaster download merged -o -
  knaster download peaks -o peaks.bed
  cmp peaks.bed "$examples/peaks.bed"
  prints '' knaster regions /dev/null
  printf 'a\t1\t2\na\t9\t8\n' >bad.bed
  exits 1 'bad.bed:2: the start 9 is past the end 8' knaster regions bad.bed
}

test_dataflow() {
  cat >id.json <<'JSON'
{"procedures": [{"name": "main", "nodes": ["m0", "m1", "m2"], "entry": "m0", "exits": ["m2"]},
                {"name": "id", "nodes": ["i0", "i1"], "entry": "i0", "exits": ["i1"]}],
 "edges": [{"from": "m0", "to": "m1", "flow": [["0", "x"]]},
           {"from": "m1", "to": "m2", "kill": ["y"]},
           {"from": "i0", "to": "i1", "flow": [["p", "r"]]}],
 "calls": [{"site": "m1", "callee": "id", "return": "m2", "in": [["x", "p"]], "out": [["r", "y"]]}],
 "globals": [],
 "seeds": [["m0", "0"]]}
JSON
  local input facts='m1:x|m2:x|m2:y|i0:p|i1:p|i1:r|'
  prints "$facts" private dataflow - <id.json
  prints 'id: dataflow, 2 procedures, 5 nodes, 3 edges, 1 call, version 1|' knaster upload id.json --as id
  prints '' knaster download id -o again.json.gz
  for input in again.json.gz @id; do
    prints "$facts" knaster dataflow $input
    prints 'i0:0|i0:p|m0:0|' knaster dataflow $input --nodes i0,m0 --with-zero
    prints '3|' knaster dataflow $input --seed i0:p --count
    prints 'm2:y|i0:p|i1:p|i1:r|' knaster dataflow $input --seed i0:p --unbalanced-returns
    prints 'm0:0|m1:x|i0:p|i1:r|m2:y||m0:0|' knaster dataflow $input --why m2:y --why m0:0
    prints 'm0:0:seed|m1:x:edge|m2:y:folded-call|' knaster dataflow $input --why m2:y --fold-calls --moves
    exits 1 'fact "y" does not hold at node "m1"' knaster dataflow $input --why m1:y
    exits 1 "$input: there is no fact \"p\" in procedure \"main\"" knaster dataflow $input --why m1:p
    exits 1 "$input: there is no node \"m9\"" knaster dataflow $input --seed m9:0
  done
  mentions cached knaster dataflow @id --seed m1:x
  mentions '^id  dataflow  v1' knaster ls
  exits 2 'is not NODE:FACT' knaster dataflow @id --why m2
  exits 1 'is of the kind dataflow' knaster reach @id --from m0
  sed 's/"callee": "id"/"callee": "di"/' id.json >bad.json
  exits 1 'bad.json:6: the call at "m1" has the unknown callee "di"' knaster dataflow bad.json
  prints 'done:input|done:text|' knaster dataflow "$examples/calls.json" --nodes 'done'

  # Backward from m2, x enters id at its exit as p, and r leaves it at its entry as y.
  facts='m0:x|m0:y|m1:x|m1:y|m2:x|i0:p|i0:r|i1:p|'
  prints "$facts" knaster dataflow id.json --backward --seed m2:x
  exits 1 'is a forward problem' knaster dataflow @id --backward
  mentions 'backward' knaster upload id.json --as id --backward --unbalanced-returns
  prints "$facts" knaster dataflow @id --seed m2:x
  prints 'm1:y|' knaster dataflow @id --seed i0:r --nodes m1
  prints '' knaster dataflow @id --seed i0:r --nodes m1 --no-unbalanced-returns
  exits 1 'is not a dataflow problem' knaster upload "$examples/modules.csv" --as modules --backward
}

test_dataflow_with_recursion_and_colons() {
  # f swaps its two arguments and may call itself. Its result is the first.
  cat >swap.json <<'JSON'
{"procedures": [{"name": "f", "nodes": ["f.c:1", "f.c:1:7", "f.c:3"], "entry": "f.c:1", "exits": ["f.c:3"],
                 "facts": ["7:0"]}],
 "edges": [{"from": "f.c:1", "to": "f.c:1:7"}, {"from": "f.c:1", "to": "f.c:3", "flow": [["n::a", "r"]], "kill": ["n::a", "n::b"]}],
 "calls": [{"site": "f.c:1:7", "callee": "f", "return": "f.c:3", "in": [["n::a", "n::b"], ["n::b", "n::a"]], "out": [["r", "r"]]}],
 "seeds": [["f.c:1", "n::b"]]}
JSON
  local input
  knaster upload swap.json --as swap
  for input in swap.json @swap; do
    prints 'f.c:3:r|' knaster dataflow $input --nodes f.c:3
    prints 'f.c:1:n::b|f.c:1:7:n::b|' knaster dataflow $input --why f.c:1:7:n::b
    exits 1 'may be about node "f.c:1" or node "f.c:1:7"' knaster dataflow $input --why f.c:1:7:0
    prints 'f.c:1:7:0|' knaster dataflow $input --seed $'f.c:1:7\t0' --why $'f.c:1:7\t0'
    exits 1 'there is no fact "n::c"' knaster dataflow $input --why f.c:3:n::c
  done
}

# Each procedure hands x to the next, and gets it back.
call_chain() {
  awk -v n="$1" 'BEGIN {
    printf "{\"seeds\": [[\"a0\", \"x\"]], \"edges\": [{\"from\": \"a%d\", \"to\": \"b%d\"}], \"procedures\": [", n, n
    for (i = 0; i <= n; i++)
      printf "%s{\"name\": %d, \"nodes\": [\"a%d\", \"b%d\"], \"entry\": \"a%d\", \"exits\": [\"b%d\"]}\n", i ? "," : "", i, i, i, i, i
    printf "], \"calls\": ["
    for (i = 0; i < n; i++)
      printf "%s{\"site\": \"a%d\", \"callee\": %d, \"return\": \"b%d\", \"in\": [[\"x\", \"x\"]], \"out\": [[\"x\", \"x\"]]}\n", i ? "," : "", i, i + 1, i
    print "]}"
  }'
}

test_dataflow_down_a_long_call_chain() {
  local depth=100000
  call_chain $depth >chain.json
  exits 1 'cannot upload chain.json: over the memory limit' private dataflow chain.json --memory-limit 2MiB
  # The simulator takes a minute over the whole depth.
  if [[ $backend == cuda ]]; then
    depth=2000
    call_chain $depth >chain.json
  fi
  knaster dataflow chain.json --why b0:x >path.txt
  cmp path.txt <(seq -f $'a%.0f\tx' 0 $depth && seq -f $'b%.0f\tx' $depth -1 0)
}

test_dispatch() {
  local saxpy=$examples/saxpy.txtpb
  # shellcheck disable=SC2329 # prints calls it.
  floats() { tail -c +129 "$1" | od -An -tf4 | xargs; }
  printf "\\x93NUMPY\\1\\0\\x3a\\0{'descr': '|i1', 'fortran_order': False, 'shape': (3,), }\\n\\1\\2\\3" >x.npy
  prints '' private dispatch "$saxpy" --in x=x.npy --in y=x.npy --param a=0.5 --out y=y.npy
  prints '1.5 3 4.5|' floats y.npy
  knaster upload "$saxpy" --as saxpy
  knaster upload y.npy --as y
  knaster dispatch @saxpy --in x=x.npy --in y=@y --param a=1 --max-passes 3 --in-place
  knaster download saxpy -o saxpy.json
  mentions cached knaster dispatch saxpy.json --in x=@y --param a=2 --out y=z.npy --len y=4 --grid 1,1
  prints '9 18 27 0|' floats z.npy
  mentions '^cache programs: .* hits' knaster info
  mentions '__global__' knaster compile @saxpy --source
  exits 1 'parameter "a" has no value' knaster dispatch @saxpy --in x=x.npy --out y=z.npy
  exits 1 'buffer "x" is not bound' knaster dispatch @saxpy --in y=x.npy --param a=1
  exits 1 'has no buffer "z"; it has "x", "y"' knaster dispatch @saxpy --in z=x.npy
  exits 1 '"a" is f32' knaster dispatch @saxpy --param a=two
  exits 2 'is not NAME=N' knaster dispatch @saxpy --len y=-1
  sed 's/\[3, 4\]/[3, 0]/' "$saxpy" >bad.txtpb
  exits 1 'bad.txtpb: nodes[5] (OP_ADD): the operands are f32 and u32' knaster compile bad.txtpb
  prints '9 18 27 0|' floats z.npy
}

test_health() {
  serve probed --health-listen "unix:$sockets/probe"
  prints 'serving|' at probe health
  crash probed
  exits 1 'unavailable' at probe health
  exits 2 '--server is required' private health
}

test_devices() {
  mentions 'on cpu' knaster upload "$examples/modules.csv" --as g --device cpu
  mentions ' cpu$' knaster ls
  mentions "on $backend" knaster reach @g --from app
  mentions 'on cpu' "$program" reach @g --from app --backend cpu
  exits 1 'cuda:99' knaster reach @g --from app --device cuda:99
  exits 2 'is not one of cpu, cuda and cuda:N' knaster ls --device cuda:
}

test_retention() {
  serve kept --image-quota test_retention=7 --quota 1MiB
  local graph=$examples/modules.csv
  mentions 'version 1, durable$' at kept upload "$graph" --as g
  mentions 'version 2, durable, replaced the graph at version 1$' at kept upload "$graph" --as g
  mentions 'version 3, durable,pinned,expire=36h$' at kept retain g --pin --expire 1.5d
  exits 1 'version 3' at kept retain g --no-pin --expected-version 2
  at kept retain g --no-pin --expire never
  at kept fork g f --expire 90
  at kept upload "$graph" --as lost --pin --no-durable
  at kept run "$examples/strength.egg" --keep e --no-durable >/dev/null
  at kept run - --on @e --durable </dev/null
  at kept regions "$examples/peaks.bed" --keep r --durable >/dev/null
  at kept explode "$examples/taint.json" --keep x --no-csr --durable --expire 30d
  at kept upload "$examples/saxpy.txtpb" --as p --durable
  exits 1 'quota' at kept upload "$graph" --as eighth
  mentions '^storage: 6 durable images' at kept info
  mentions '^workspace test_retention: 7 images in .*, a quota of 7 images and 1.0 MiB$' at kept info
  mentions $'^test_retention\t7\t[0-9]*\t7\t1048576$' at kept workspaces
  crash kept
  serve kept
  mentions '^g .* disk$' at kept ls
  prints 'e v2 durable|f v1 durable,expire=1m30s|g v4 durable|p v1 durable|r v1 durable|x v1 durable,expire=30d|' held kept
  crash kept

  mentions '^storage: no data directory' knaster info
  exits 2 '--durable needs a server' private upload "$graph" --as g --durable
  exits 2 'pass --keep' knaster regions "$examples/peaks.bed" --pin
  exits 2 'pass --out NAME=@BUFFER' knaster dispatch "$examples/saxpy.txtpb" --pin
  knaster dispatch "$examples/saxpy.txtpb" --len x=2 --len y=2 --param a=2 --out y=@sum --pin
  mentions '^sum .* pinned ' knaster ls
  exits 2 '--expire is required' knaster retain g
  local time
  for time in 0 -1 soon 1h2d d 99999d inf; do exits 2 '--expire' knaster retain g --expire="$time"; done
}

test_export_and_import() {
  knaster run "$examples/strength.egg" --keep e --pin >/dev/null
  knaster run - --on @e <<<'(run 1)'
  prints '' knaster export e -o e.knaster.gz
  mentions 'version 1$' knaster import e.knaster.gz --as plain
  knaster export e -o - | mentions 'version 2, expire=1h$' knaster import - --as same --keep-version --expire 1h
  prints "$(knaster run - --on @e --dry-run <<<'(print-size)' | tr '\n\t' '|:')" knaster run - --on @same <<<'(print-size)'
  exits 1 'version 1' knaster import e.knaster.gz --as plain --expected-version 0
  gunzip <e.knaster.gz | head -c -9 >cut.knaster
  exits 1 'cannot import cut.knaster' knaster import cut.knaster --as cut
  exits 1 'cannot import' knaster import "$examples/modules.csv" --as cut
  exits 1 'absent' knaster export absent -o never.knaster
  [[ ! -e never.knaster ]] || fail 'a failed export left a file'
}

test_move_workspace() {
  echo 'the-token-of-the-new-one write:*' >tokens
  echo 'the-token-of-the-new-one' >token
  serve old
  serve new --tokens tokens
  local move=(at old move-workspace --to "unix:$sockets/new" --to-token-file token)
  at old upload "$examples/modules.csv" --as g --durable
  at old edit g --add - <<<'app,extra,import'
  at old run "$examples/strength.egg" --keep e --durable --pin >/dev/null
  at old upload "$examples/calls.json" --as d --expire 2d --no-durable
  at old upload - --as b --format raw --no-durable <<<'ours'
  at old upload - --as b --format raw --workspace other <<<'stays'
  local all='b v1 -|d v1 expire=2d|e v1 durable,pinned|g v2 durable|'

  exits 1 'at the target: ' at old move-workspace --to "unix:$sockets/new"
  ln -s old "$sockets/alias"
  exits 1 'the same daemon' at old move-workspace --to "unix:$sockets/alias" --overwrite
  prints "$all" held old

  # This is also what an interruption leaves: images at both ends.
  prints 'b: copied, version 1|d: copied, version 1|e: copied, version 1|g: copied, version 2|' "${move[@]}" --copy
  prints "$all" held old
  prints "$all" held new --token-file token
  at new rm b d --token-file token
  at new upload - --as b --format raw --token-file token --no-durable <<<'them'
  ! "${move[@]}" >stdout 2>stderr || fail 'a different image of the same size was taken for a copy'
  grep -qF '"b" was not moved: the target has a different image' stderr || fail "$(cat stderr)"
  prints 'b v1 -|' held old
  prints 'them|' at new download b -o - --token-file token
  prints 'b: moved, version 3, replaced the buffer at version 2|' "${move[@]}" --overwrite
  prints '' "${move[@]}"
  prints 'ours|' at new download b -o - --token-file token
  mentions '^other' at old workspaces
  prints '' held old

  crash new
  serve new
  prints 'e v1 durable,pinned|g v2 durable|' held new
  prints 'app|extra|' at new path @g --from app --to extra
  ! at new move-workspace --to "$KNASTER_SERVER" 2>stderr || fail 'durable images went where they cannot be stored'
  prints 'e v1 durable,pinned|g v2 durable|' held new
  prints 'e: moved, version 1|g: moved, version 2|' at new move-workspace --to "unix:$sockets/new" --to-workspace renamed
  prints 'e v1 durable,pinned|g v2 durable|' held new --workspace renamed
  crash old
  crash new
}

test_a_merged_egraph_is_known_by_its_copy() {
  local leaf step
  for leaf in {0..7}; do echo "\"n$leaf\": {\"op\": \"x$leaf\", \"children\": [], \"eclass\": \"c$leaf\"}"; done |
    paste -sd, | sed 's/.*/{"nodes": {&}}/' >leaves.json
  knaster upload leaves.json --as e
  # Equal halves meet, so the union-find gets deep.
  for step in 1 2 4; do
    for ((leaf = 0; leaf < 8; leaf += 2 * step)); do echo "c$leaf c$((leaf + step))"; done |
      knaster canonicalize @e --merge - >/dev/null
  done
  local move=(knaster move-workspace --to "$KNASTER_SERVER" --to-workspace merged)
  prints 'e: copied, version 4|' "${move[@]}" --copy
  prints 'e: moved, version 4|' "${move[@]}"
  prints '' knaster ls
}

# Edits go on until the image has left. Each one that was acknowledged must have gone along.
test_a_move_loses_no_edit() {
  serve busy
  seq 20000 | sed 's/^/hub /' | at busy upload - --as g --no-durable
  (for ((edit = 0; edit < 40; ++edit)); do at busy edit g --add - <<<"hub new$edit" || break; done >edits 2>/dev/null) &
  local editor=$!
  eventually test -s edits
  at busy move-workspace --to "$KNASTER_SERVER" || { wait $editor && at busy move-workspace --to "$KNASTER_SERVER" --overwrite; }
  wait $editor || true
  mentions "^g .* v$(($(wc -l <edits) + 1)) .* $(($(wc -l <edits) + 20000)) edges" knaster ls
  prints '' held busy
  crash busy
}

test_examples() {
  mentions '^17$' "$examples/tour.sh" "$program" "$knasterd" --backend "$backend"
  grep -q '^(Shl (Add' both || fail 'the expression was not optimised'
  ! grep -q $'^16\t' both || fail 'the escaped name is tainted'
  prints 'node 0 has depth 0|node 1 has depth 1|node 2 has depth 2|node 3 has depth 2|' "$examples/reach_example"
}

run_tests
