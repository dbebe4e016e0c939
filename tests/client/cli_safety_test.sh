#!/usr/bin/env bash
# That the knaster command loses nothing, and confirms nothing that it did not do.
# shellcheck disable=SC2016 # The names of egglog's globals begin with $.
# shellcheck source=tests/client/cli_harness.sh
source tests/client/cli_harness.sh

version_of() { knaster ls "$1" | awk '{print $3}'; }
is_at() { [[ $(version_of "$1") == "v$2" ]] || fail "$1 is at $(version_of "$1"), not v$2"; }

# Its output is far more than a pipe holds.
write_chatty_program() {
  seq 40000 >numbers.tsv
  echo '(relation N (i64)) (input N "numbers.tsv") (print-function N 40000)' >chatty.egg
}
first_line_of() { "$@" | head -1 >/dev/null; }
into_a_full_disk() { "$@" >/dev/full; }
without_standard_output() { "$@" >&-; }

test_a_run_delivers_everything_or_changes_nothing() {
  write_chatty_program
  knaster run - --keep g </dev/null
  exits 1 'standard output was closed; nothing was changed' first_line_of knaster run chatty.egg --on @g
  exits 1 'standard output was closed; nothing was changed' first_line_of knaster run chatty.egg --keep g
  exits 1 'No space left on device; nothing was changed' into_a_full_disk knaster run - --on @g <<<'(extract 1)'
  exits 1 'nothing was changed' without_standard_output knaster run - --on @g <<<'(extract 1)'
  exits 1 'cannot write /dev/full: No space left on device; nothing was changed' knaster run - --keep new \
    <<<'(relation R (i64)) (R 1) (print-function R 1 :file "/dev/full")'
  is_at g 1
  prints '' knaster ls new

  # These change nothing, so the reader may leave.
  prints '' first_line_of knaster run chatty.egg --on @g --dry-run
  prints '' first_line_of knaster run chatty.egg -o chatty.json
  [[ $(knaster run chatty.egg --on @g | grep -c '(N ') == 40000 ]] || fail 'rows are missing'
  is_at g 2
  exits 1 'no image named "missing"' knaster run chatty.egg --on @missing
}

has_call() { [[ $("$@" calls) == *RunEgglog* ]]; }
has_no_call() { ! has_call "$@"; }

test_a_stalled_pager_changes_nothing() {
  write_chatty_program
  serve paged --idle-timeout 2
  at paged run - --keep g </dev/null
  mkfifo pager
  at paged run chatty.egg --on @g >pager 2>said &
  local client=$! status=0 reader
  exec {reader}<pager
  read -r -u "$reader"
  eventually has_no_call at paged
  cat <&"$reader" >/dev/null
  exec {reader}<&-
  wait "$client" || status=$?
  [[ $status == 1 && $(<said) == *'nothing was changed'* ]] || fail "exited with $status: $(<said)"
  prints 'g v1 durable|' held paged
  crash paged
}

test_a_failure_after_a_change_says_so() {
  local made='; the change was made, and' saxpy=$examples/saxpy.txtpb
  exits 1 "$made \"e\" is at version 1" into_a_full_disk knaster upload "$examples/division.json" --as e
  exits 1 "$made \"e\" is at version 2" into_a_full_disk knaster canonicalize @e --merge "$examples/division-merges.txt"
  exits 1 "$made \"e\" is at version 3" knaster run - --on @e -o /dev/full <<<'(run 1)'
  exits 1 "$made \"x\" is at version 1" into_a_full_disk knaster explode "$examples/taint.json" --keep x
  exits 1 "$made \"x\" is at version 2" into_a_full_disk knaster edit x --add - <<<'0 1'
  exits 1 "$made \"r\" is at version 1" knaster regions "$examples/peaks.bed" --keep r -o /dev/full
  exits 1 "$made \"y\" is at version 1" knaster dispatch "$saxpy" --len x=2 --len y=2 --param a=1 --out y=@y --out x=/dev/full
  exits 1 'cannot write nowhere/r.bed' knaster regions "$examples/peaks.bed" --keep r -o nowhere/r.bed
  is_at r 1
  exits 1 'No space' knaster canonicalize "$examples/division.json" -o /dev/full
  ! grep -q 'change was made' stderr || fail 'a temporary image is no change'
}

test_another_kind_is_replaced_only_on_request() {
  knaster upload "$examples/calls.json" --as source
  knaster export source -o source.knaster
  local version=0 maker
  for maker in \
    "upload $examples/peaks.bed --as g" \
    'import source.knaster --as g' \
    'fork source g' \
    "run $examples/strength.egg --keep g" \
    "regions $examples/peaks.bed --keep g" \
    "dispatch $examples/saxpy.txtpb --len x=2 --len y=2 --param a=1 --out y=@g"; do
    read -ra maker <<<"$maker"
    knaster explode "$examples/taint.json" --keep g --no-csr --replace
    version=$((version + 1))
    exits 1 'replace' knaster "${maker[@]}"
    mentions "replaced the graph at version $version\$" knaster "${maker[@]}" --replace -q
    version=$((version + 1))
  done
  exits 1 '(--replace)' knaster explode "$examples/taint.json" --keep g
  mentions '"g" replaced the buffer at version 12' knaster explode "$examples/taint.json" --keep g --replace
  mentions 'version 14, replaced the graph at version 13$' knaster upload "$examples/modules.csv" --as g
  knaster run - --keep e </dev/null
  mentions '"e" replaced the e-graph at version 1' knaster run - --keep e </dev/null
  prints '' knaster run - --on @e -q </dev/null
  [[ ! -s stderr ]] || fail "an edit said: $(cat stderr)"
  exits 2 '--replace needs an image to keep' knaster run - --on @e --replace
}

endless='(relation N (i64)) (N 0) (rule ((N n)) ((N (+ n 1)))) (run 1000000000)'
has_iterated() { [[ $(knaster calls) == *iterations* ]]; }

test_calls_are_listed_and_cancelled() {
  knaster run - --keep n <<<"$endless" 2>said &
  local client=$! status=0 id method workspace age memory progress
  eventually has_iterated
  IFS=$'\t' read -r id method workspace age memory progress < <(knaster calls | grep RunEgglog)
  [[ $method == SaturationService/RunEgglog && $workspace == "$KNASTER_WORKSPACE" && $age =~ ^[0-9]+\.[0-9]$ &&
    $memory =~ ^[0-9]+$ && $progress == *' iterations, '*' rows'* ]] || fail "wrong line: $(knaster calls)"
  prints '' knaster cancel "$id"
  wait "$client" || status=$?
  [[ $status == 1 && $(<said) == *'cancelled by an operator'* ]] || fail "exited with $status: $(<said)"
  eventually has_no_call knaster
  exits 1 "$id" knaster cancel "$id"
  prints '' knaster ls
  exits 2 '--server is required' private calls
}

test_a_deadline_is_named_by_whose_it_is() {
  serve hasty --max-call-seconds 1
  ! at hasty run - --timeout 1h <<<"$endless" 2>said || fail 'an endless run ended'
  [[ $(<said) != *1h* ]] || fail "the daemon's limit was taken for --timeout: $(<said)"
  mentions ', 0 damaged files, 0 mended files$' at hasty info
  crash hasty

  # The daemon ends the call while our own timer cannot run.
  "$program" run - --timeout 3 <<<"$endless" 2>said &
  local client=$!
  eventually has_call knaster
  kill -STOP "$client"
  eventually has_no_call knaster
  kill -CONT "$client"
  ! wait "$client" || fail 'an endless run ended'
  [[ $(<said) == *'timed out: the deadline of 3s'* ]] || fail "$(<said)"
}

has_temporary() { [[ -n $(knaster ls tmp- --workspace "$1") ]]; }

# Opening a named pipe for -o holds a command after its upload. The three run together, since an expiry takes long.
test_a_temporary_image_lives_as_long_as_its_command() {
  local fate
  local -A clients
  for fate in waiting killed suspended; do
    mkfifo "$fate"
    "$program" canonicalize "$examples/division.json" -o "$fate" --workspace "$fate" 2>"$fate.said" &
    clients[$fate]=$!
    eventually has_temporary "$fate"
  done
  kill -KILL "${clients[killed]}"
  kill -STOP "${clients[suspended]}"
  for _ in {1..120}; do
    has_temporary killed || has_temporary suspended || break
    sleep 0.5
  done
  kill -CONT "${clients[suspended]}"
  cat suspended >/dev/null
  cat waiting >closed.json
  ! has_temporary killed || fail 'the image of a killed command stays'
  ! wait "${clients[suspended]}" || fail 'a command went on without its image'
  grep -q 'temporary image of .*division.json is gone; .* suspended' suspended.said || fail "$(cat suspended.said)"
  wait "${clients[waiting]}" || fail "the oldest image was not renewed: $(cat waiting.said)"
}

test_a_temporary_image_is_not_durable() {
  serve storing
  mkfifo blocked
  "$program" --server "unix:$sockets/storing" canonicalize "$examples/division.json" -o blocked &
  local client=$!
  KNASTER_SERVER=unix:$sockets/storing eventually has_temporary "$KNASTER_WORKSPACE"
  mentions '^tmp-.* v1 expire=20s$' held storing
  cat blocked >/dev/null
  wait "$client"
  crash storing
}

test_a_move_can_be_repeated_where_the_name_was_used() {
  serve used
  local name move=(knaster move-workspace --to "unix:$sockets/used")
  for name in e g other; do at used upload "$examples/peaks.bed" --as "$name" --pin; done
  at used rm e g
  knaster run "$examples/strength.egg" --keep e >/dev/null
  knaster upload "$examples/modules.csv" --as g --expire 2d
  prints 'e: copied, version 2|g: copied, version 2|' "${move[@]}" --copy
  prints 'e: moved, version 2|g: moved, version 2|' "${move[@]}"
  knaster upload "$examples/modules.csv" --as other
  exits 1 '--overwrite replaces it' "${move[@]}"
  prints 'other: moved, version 2, replaced the regions at version 1|' "${move[@]}" --overwrite
  prints 'e v2 -|g v2 expire=2d|other v2 -|' held used
  crash used
}

test_a_csv_holds_no_formula() {
  printf '%s\t%s\t%s\t%s\n' '=SUM(1;2)' -5 call @site "'=x" "'y" +kind '' >names.tsv
  knaster upload names.tsv --as g
  knaster download g -o before.tsv
  knaster download g -o g.csv
  prints "\"'=SUM(1;2)\",-5,call,'@site|''=x,'y,'+kind|" cat g.csv
  knaster upload - --as again <g.csv
  knaster download again -o after.tsv
  cmp before.tsv after.tsv

  printf '=a\t1\t2\nb,=c\t3\t4\n' >r.bed
  knaster regions r.bed --keep r -o merged.csv
  knaster download r -o r.csv
  prints "pattern,start,end|'=a,1,2|\"b,=c\",3,4|" cat merged.csv
  cmp merged.csv r.csv
  prints '=a:1:2|b,=c:3:4|' knaster regions r.csv

  knaster run - --keep e <<<'(function @f (f64) f64 :no-merge) (set (@f -1.5) -inf)
    (print-function @f 1 :mode csv :file "f.csv") (output "floats.csv" -inf -2.0)'
  prints "'@f,-1.5,'-inf|" cat f.csv
  prints "'-inf|-2.0|" cat floats.csv
  knaster run - <<<'(relation F (f64)) (input F "floats.csv") (check (F -inf) (F -2.0))'

  exits 1 'only an edge list or regions' knaster download e -o e.csv
  exits 1 'only an edge list or regions' knaster show @e -o e.CSV.gz
  exits 1 'only an edge list or regions' knaster run - --on @e -o e.csv </dev/null
  is_at e 1
}

test_a_compressed_bomb_is_refused() {
  head -c 64M /dev/zero | gzip >zeros.gz
  for _ in {1..16}; do cat zeros.gz; done >bomb.gz
  exits 1 'bomb.gz: the gzip data unpacks to more than its limit' knaster upload bomb.gz --as b
  knaster upload <(gunzip <zeros.gz) --as zeros --format raw
  knaster download zeros -o zeros.zst
  for _ in {1..16}; do cat zeros.zst; done >bomb.zst
  exits 1 'bomb.zst: the zstd data unpacks to more than its limit' knaster upload bomb.zst --as b
  # As dense, and within the limit.
  { gzip <<<'a b' && printf '#' | gzip && cat zeros.gz && gzip <<<$'\nb c'; } >sparse.gz
  prints 'a:0|b:1|c:2|' knaster reach sparse.gz --from a
}

test_a_socket_path_is_taken_literally() {
  local name
  for name in 'a#b' 'a?b=c' 'a,b' 'a%41' 'a b' 'é%'; do
    serve "$name"
    mentions 'version 1' at "$name" upload "$examples/modules.csv" --as g
    crash "$name"
    mkdir "$sockets/in $name"
    TMPDIR="$sockets/in $name" prints 'app|' private path "$examples/modules.csv" --from app --to app
  done
  exits 1 "unix:$sockets/no,such" at no,such ls
  prints '' knaster ls --server "unix://$sockets/socket"
}

certify() {
  openssl req -x509 -days 1 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=knaster.test \
    -addext subjectAltName=DNS:knaster.test -keyout "$1.key" -out "$1.crt" 2>/dev/null
}

test_the_systems_authorities() {
  certify ours
  certify theirs
  serve secure --tls-cert ours.crt --tls-key ours.key
  mkdir trusted empty
  cp ours.crt ours.key trusted
  local ask=(at secure health --tls-server-name knaster.test)
  unset SSL_CERT_FILE SSL_CERT_DIR
  SSL_CERT_FILE=ours.crt prints 'serving|' "${ask[@]}"
  SSL_CERT_FILE=theirs.crt SSL_CERT_DIR=empty:trusted prints 'serving|' "${ask[@]}"
  SSL_CERT_FILE=theirs.crt exits 1 'unavailable' "${ask[@]}"
  GRPC_DEFAULT_SSL_ROOTS_FILE_PATH=ours.crt exits 1 'knaster: ' "${ask[@]}"
  SSL_CERT_DIR=empty exits 1 'the system has no TLS authorities' "${ask[@]}"
  SSL_CERT_FILE=absent exits 1 'SSL_CERT_FILE' "${ask[@]}"

  # It would leave OpenSSL without any cipher.
  printf 'openssl_conf = init\n[init]\nproviders = list\n[list]\nnull = null\n[null]\nactivate = 1\n' >planted.cnf
  OPENSSL_CONF=$PWD/planted.cnf prints 'serving|' "${ask[@]}" --tls-ca ours.crt
  crash secure
}

test_help_has_the_defaults_that_apply() {
  local rows
  rows=$(knaster show --help | tr -s ' \n' ' ' | sed -E 's/.*draw more \(default: ([0-9]+).*/\1/')
  seq 0 "$rows" >rows.tsv
  knaster run - --keep e <<<'(datatype T (Num i64)) (relation N (i64)) (input N "rows.tsv") (rule ((N n)) ((Num n))) (run 1)'
  exits 1 "more than $rows rows" knaster show @e
}

run_tests
