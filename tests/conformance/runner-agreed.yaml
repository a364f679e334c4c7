# Everyday forms, with what Dagu 2.15.1 gave. The format is that of runner.yaml.
- name: env numbers and booleans
  dag: |
    type: chain
    env:
      PORT: 8080
      DEBUG: true
      RATE: 0.5
      NEG: -3
      WORD: yes
      OFF: off
    steps:
      - run: echo "$PORT $DEBUG $RATE $NEG $WORD $OFF"
  prints: [8080 true 0.5 -3 yes off]
- name: env copies a host variable
  env: {API_TOKEN: t0k}
  dag: |
    type: chain
    env:
      - API_TOKEN: ${API_TOKEN}
    steps:
      - run: echo "[$API_TOKEN]"
  prints: ['[t0k]']
- name: host variable is not passed
  env: {API_TOKEN: t0k}
  dag: |
    type: chain
    steps:
      - run: echo "[$API_TOKEN] [${API_TOKEN}] ["${API_TOKEN}"]"
      - command: echo "[$API_TOKEN] [${API_TOKEN}]"
  prints: ['[] [] []', '[] []']
- name: env default for an unset host variable
  dag: |
    type: chain
    env:
      - LEVEL: ${LOG_LEVEL:-info}
    steps:
      - run: echo "[$LEVEL]"
  prints: ['[${LOG_LEVEL:-info}]']
- name: env default for a set host variable
  env: {LOG_LEVEL: debug}
  dag: |
    type: chain
    env:
      - LEVEL: ${LOG_LEVEL:-info}
    steps:
      - run: echo "[$LEVEL]"
  prints: ['[debug]']
- name: env with command substitution, used in command
  dag: |
    type: chain
    env:
      - TODAY: $(echo monday)
    steps:
      - command: echo "day $TODAY"
      - command: echo day ${TODAY}
  prints: [day $(echo monday)]
- name: env JSON in double quotes
  dag: |
    type: chain
    env:
      BODY: '{"a": "b c"}'
    steps:
      - run: echo "${BODY}"
      - run: echo "$BODY"
      - run: echo '${BODY}'
  prints: ['{"a": "b c"}', '${BODY}']
- name: env with backslashes
  dag: |
    type: chain
    env:
      RX: '^\d+\.log$'
      WIN: 'C:\tmp\new'
    steps:
      - run: printf '%s\n' "${RX}" "$WIN" "${WIN}"
  prints: [^\d+\.log$, 'C:\tmp\new']
- name: shell variable shadows a DAG variable
  dag: |
    type: chain
    env:
      N: outer
    steps:
      - run: |
          N=inner
          echo "$N" "${N}" ${N}
  prints: [inner outer inner]
- name: script reassigns a DAG variable
  dag: |
    type: chain
    env:
      N: outer
    steps:
      - script: |
          N=inner
          echo "$N" "${N}" ${N}
  prints: [inner outer inner]
- name: script changes PATH and HOME
  dag: |
    type: chain
    steps:
      - run: |
          export PATH="/opt/x:${PATH}"
          echo "${PATH}"
          HOME=/x; echo "${HOME}"
  prints: ['/opt/x:/usr/local/bin:/usr/bin:/bin', /x]
- name: step env overrides DAG env
  dag: |
    type: chain
    env: {A: dag, B: dag}
    steps:
      - env: {A: step, C: "${A}-${B}"}
        run: echo $A $B $C
      - run: echo $A $B "[$C]"
  prints: [step dag step-dag, 'dag dag []']
- name: step env numbers
  dag: |
    type: chain
    steps:
      - env:
          N: 5
          B: false
        run: echo $N $B
  prints: [5 false]
- name: env set twice
  dag: |
    type: chain
    env:
      - A: one
      - A: ${A}-two
    steps:
      - run: echo $A
  prints: [one-two]
- name: env uses run variables
  dag: |
    type: chain
    env:
      - TAG: ${DAG_NAME}-x
    steps:
      - run: echo $TAG
  prints: [job-x]
- name: env and param of one name
  dag: |
    type: chain
    params: WHO=param
    env:
      - WHO: env
    steps:
      - run: echo $WHO ${params.WHO}
  prints: [env param]
- name: env and overridden param of one name
  args: [WHO=cli]
  dag: |
    type: chain
    params: WHO=param
    env:
      - WHO: env
    steps:
      - run: echo $WHO ${params.WHO}
  prints: [env cli]
- name: env built from an overridden param
  args: [STAGE=prod]
  dag: |
    type: chain
    params:
      - STAGE: dev
    env:
      - URL: db-${STAGE}
    steps:
      - run: echo $URL
  prints: [db-prod]
- name: params text single quotes
  dag: |
    type: chain
    params: A='two words' B=2
    steps:
      - run: echo "[$A] [$B]"
  prints: ['[''two] [2]']
- name: params positional
  dag: |
    type: chain
    params: first "second one"
    steps:
      - run: echo "[$1] [$2]"
      - command: echo "[${1}] [${2}]"
  prints: ['[first] [second one]']
- name: params positional overridden
  args: [x, y z]
  dag: |
    type: chain
    params: first second
    steps:
      - run: echo "[$1] [$2]"
  prints: ['[x] [y z]']
- name: named params by position
  dag: |
    type: chain
    params: A=1 B=2
    steps:
      - run: echo "[$1] [$2]"
  prints: ['[] []']
- name: mixed params
  dag: |
    type: chain
    params: pos A=1
    steps:
      - run: echo "[$1] [$2] [$A]"; echo "$DAG_PARAMS_JSON"
  prints: ['[pos] [] [1]', '{"1":"pos","A":"1"}']
- name: awk beside named params
  dag: |
    type: chain
    params: A=1
    steps:
      - run: echo a b | awk '{print $1}'
      - run: |
          f() { echo "$1" "${1}"; }
          f inner
  prints: [a, inner inner]
- name: params list of texts
  dag: |
    type: chain
    params:
      - A=1
      - B=two words
    steps:
      - run: echo "[$A] [$B]"
  prints: ['[1] [two]']
- name: params list value with spaces and quotes
  dag: |
    type: chain
    params:
      - MSG: say "hi" now
    steps:
      - run: echo "$MSG"; echo "${MSG}"
  prints: [say "hi" now]
- name: override with spaces
  args: [MSG=hello there]
  dag: |
    type: chain
    params: MSG=hi
    steps:
      - run: echo "[$MSG]"
  prints: ['[hello there]']
- name: two overrides in one word
  args: [A=3 B=4]
  dag: |
    type: chain
    params: A=1 B=2
    steps:
      - run: echo "[$A] [$B]"
  prints: ['[3 B=4] [2]']
- name: override empty
  args: [A=]
  dag: |
    type: chain
    params: A=1
    steps:
      - run: echo "[$A]"
  prints: ['[]']
- name: override with equals
  args: [Q=a=b&c=d]
  dag: |
    type: chain
    params: Q=1
    steps:
      - run: echo "[$Q]"
  prints: ['[a=b&c=d]']
- name: override with none declared
  args: [NEW=1, pos]
  dag: |
    type: chain
    steps:
      - run: echo "[$NEW] [$1] [$2]"
  prints: ['[1] [] [pos]']
- name: typed params
  dag: |
    type: chain
    params:
      - name: n
        type: integer
        default: 3
      - name: dry
        type: boolean
        default: false
      - name: opt
        description: optional
    steps:
      - run: echo "[$n] [$dry] [$opt] ${params.n} $DAG_PARAMS_JSON"
  prints: ['[3] [false] [] 3 {"dry":"false","n":"3"}']
- name: optional param reference
  dag: |
    type: chain
    params:
      - name: opt
        description: optional
    steps:
      - run: echo '[${params.opt}]'
  prints: ['[${params.opt}]']
- name: param in arithmetic and heredoc
  dag: |
    type: chain
    params: N=3
    steps:
      - run: |
          echo $(( ${params.N} + 1 )) $((N*2))
          cat <<X
          n=${params.N} $N
          X
  prints: [4 6, n=3 3]
- name: param in sh -c
  dag: |
    type: chain
    params:
      - MSG: a b
    steps:
      - run: sh -c 'echo ${params.MSG}'
      - run: sh -c "echo '${params.MSG}'"
  prints: [a b]
- name: param in python -c
  dag: |
    type: chain
    params:
      - MSG: a b
    steps:
      - run: python3 -c "print('${MSG}', '${params.MSG}')"
      - run: python3 -c 'print("${MSG}")'
  prints: [a b a b, a b]
- name: consts
  dag: |
    type: chain
    consts:
      - app: shop
      - n: 3
      - dir: /srv/${consts.app}
    env:
      - D: ${consts.dir}/x
    steps:
      - run: echo ${consts.dir} ${consts.n} $D "[$app]"
  prints: ['/srv/shop 3 /srv/shop/x []']
- name: dotenv against env
  files:
    .env: |
      A=file
  dag: |
    type: chain
    env: {A: dag}
    steps:
      - run: echo $A
  prints: [file]
- name: dotenv against params
  files:
    .env: |
      A=file
  dag: |
    type: chain
    params: A=param
    steps:
      - run: echo $A
  prints: [file]
- name: env is built from dotenv
  files:
    .env: |
      DB_HOST=h1
  dag: |
    type: chain
    dotenv: .env
    env:
      - URL: pg://${DB_HOST}/x
    steps:
      - run: echo "$URL"
      - run: printenv URL
  prints: ['pg://${DB_HOST}/x']
- name: step env is built from dotenv
  files:
    .env: |
      DB_HOST=h1
  dag: |
    type: chain
    steps:
      - env: {URL: "pg://${DB_HOST}/x"}
        run: printenv URL
  prints: ['pg://h1/x']
- name: dotenv list order
  files:
    .env: |
      A=0
      Z=0
    a.env: |
      A=1
      B=1
    b.env: |
      B=2
  dag: |
    type: chain
    dotenv: [a.env, b.env]
    steps:
      - run: echo $Z $A $B
  prints: [0 1 2]
- name: dotenv off
  files:
    .env: |
      A=1
  dag: |
    type: chain
    dotenv: []
    steps:
      - run: echo "[$A]"
  prints: ['[]']
- name: dotenv names HOME and PATH
  files:
    .env: |
      DIR=${HOME}/x
      P=$PATH:/opt
  dag: |
    type: chain
    steps:
      - run: test "$DIR $P" = "$HOME/x $PATH:/opt" && echo expanded
  prints: [expanded]
  ours: true
- name: dotenv names DAG env
  files:
    .env: |
      B=${A}-b
  dag: |
    type: chain
    env: {A: a}
    steps:
      - run: echo "[$B]"
  prints: ['[a-b]']
  ours: true
- name: dotenv with CRLF
  files: {.env: "A=1\r\nB=\"2\"\r\n"}
  dag: |
    type: chain
    steps:
      - run: echo "[$A] [$B]"
  prints: ['[1] [2]']
- name: dotenv passwords
  files:
    .env: |
      A=pa$$word
      B=ab#cd
      C='p$Q1'
      D=x$lower
      E="a\nb"
      F=
      G=a b
  dag: |
    type: chain
    steps:
      - run: printenv A B C D E F G
  prints: [pa$$word, ab#cd, p$Q1, x$lower, a, b, a b]
- name: dotenv default operator
  files:
    .env: |
      A=${NOPE:-dflt}
  dag: |
    type: chain
    steps:
      - run: printenv A
  prints: [':-dflt}']
- name: dotenv in home
  home:
    x.env: |
      A=1
  dag: |
    type: chain
    dotenv: ~/dagu/x.env
    steps:
      - run: echo "[$A]"
  prints: ['[1]']
- name: dotenv by variable
  files:
    prod.env: |
      A=1
  dag: |
    type: chain
    env: {STAGE: prod}
    dotenv: ${STAGE}.env
    steps:
      - run: echo "[$A]"
  prints: ['[1]']
- name: step working_dir relative with no DAG working_dir
  files:
    scripts/go.sh: |
      #!/bin/sh
      echo went
  dag: |
    type: chain
    steps:
      - run: ./go.sh
        working_dir: scripts
  exit: 1
- name: a script beside the DAG with no working_dir
  files:
    go.sh: |
      #!/bin/sh
      echo went
  dag: |
    type: chain
    steps:
      - run: ./go.sh
  exit: 1
- name: python script imports a neighbour
  files:
    lib/helper.py: |
      X = 7
  dag: |
    type: chain
    working_dir: lib
    steps:
      - command: python3 -B
        script: |
          import helper
          print(helper.X)
  exit: 1
- name: shebang python imports a neighbour
  files:
    lib/helper.py: |
      X = 7
  dag: |
    type: chain
    working_dir: lib
    env: {PYTHONDONTWRITEBYTECODE: "1"}
    steps:
      - run: |
          #!/usr/bin/env python3
          import helper
          print(helper.X)
  exit: 1
- name: output is trimmed
  dag: |
    type: chain
    steps:
      - run: printf '  a\nb  \n\n'
        output: V
      - run: echo "[$V]"
  prints: ['  a', 'b  ', '[a', 'b]']
- name: output holds quotes and a dollar
  dag: |
    type: chain
    steps:
      - run: echo 'say "hi" for $5'
        output: V
      - run: echo "$V"
      - run: printenv V
  prints: [say "hi" for $5]
- name: output holds a variable's name
  dag: |
    type: chain
    env: {A: one}
    steps:
      - run: printf '%s%s\n' '$' A
        output: V
      - run: printenv V
  prints: [$A]
- name: output overrides env and params
  dag: |
    type: chain
    env: {V: env}
    params: P=param
    steps:
      - run: echo out
        output: V
      - run: echo out2
        output: P
      - run: echo $V $P
  prints: [out, out2, out out2]
- name: output after a retry
  dag: |
    type: chain
    steps:
      - run: if [ -e s ]; then echo good; else touch s; echo bad; exit 1; fi
        output: V
        retry_policy: {limit: 1, interval_sec: 0}
      - run: echo "[$V]"
  prints: [bad, good, '[good]']
- name: output of a list
  dag: |
    type: chain
    steps:
      - run: [echo a, echo b]
        output: V
      - run: echo "[$V]" | tr '\n' ,
  prints: [a, b, '[a,b],']
- name: output ignores stderr
  dag: |
    type: chain
    steps:
      - run: echo a; echo b >&2
        output: V
      - run: echo "[$V]"
  prints: [a, '[a]']
- name: output over max_output_size
  dag: |
    type: chain
    max_output_size: 10
    steps:
      - run: echo 0123456789abcdef
        output: V
      - run: echo after
  prints: [0123456789abcdef]
  exit: 1
- name: output followed by an extension
  dag: |
    type: chain
    steps:
      - run: echo report
        output: F
      - run: echo $F.txt ${F}.txt
  prints: [report, report.txt report.txt]
- name: output of a step that is not an ancestor
  dag: |
    type: graph
    steps:
      - {name: a, run: echo v, output: V}
      - {name: w, run: sleep 0.4}
      - {name: b, depends: w, run: 'echo "[$V]"'}
  prints: [v, '[]']
- name: output in lower case
  dag: |
    type: chain
    steps:
      - run: echo v
        output: my_value
      - run: echo $my_value
  prints: [v]
- name: precondition met and unmet
  dag: |
    type: chain
    env: {S: prod}
    steps:
      - run: echo one
        preconditions: [{condition: $S, expected: prod}]
      - run: echo two
        preconditions: [{condition: "${S}", expected: dev}]
      - run: echo three
  prints: [one]
  never: [two, three]
- name: precondition with a substitution
  dag: |
    type: chain
    steps:
      - run: echo ran
        preconditions:
          - condition: $(echo 01)
            expected: "01"
  never: [ran]
- name: precondition on an output
  dag: |
    type: chain
    steps:
      - run: echo yes
        output: GO
      - run: echo ran
        preconditions: [{condition: "${GO}", expected: "re:^y"}]
  prints: ['yes', ran]
- name: precondition on an empty output
  dag: |
    type: chain
    steps:
      - run: "true"
        output: GO
      - run: echo ran
        preconditions: [{condition: "${GO}", expected: "re:^$"}]
  prints: [ran]
- name: step precondition on a host variable
  env: {STAGE: prod}
  dag: |
    type: chain
    steps:
      - run: echo ran
        preconditions: [{condition: "${STAGE}", expected: prod}]
  never: [ran]
- name: precondition command on a host variable
  env: {STAGE: prod}
  dag: |
    type: chain
    steps:
      - run: echo ran
        preconditions: ['test "$STAGE" = prod']
  never: [ran]
- name: precondition with bash syntax
  dag: |
    type: chain
    steps:
      - run: echo ran
        preconditions: ['[[ a == a* ]] && echo x | grep -q x']
  prints: [ran]
- name: precondition with a backtick command
  dag: |
    type: chain
    steps:
      - run: echo ran
        preconditions: ['test `echo 1` = 1']
  prints: [ran]
- name: precondition in the working dir
  files: {w/flag: ''}
  dag: |
    type: chain
    working_dir: w
    preconditions: [test -f flag]
    steps:
      - run: echo ran
        preconditions: [test -f flag]
  prints: [ran]
- name: precondition sees step env and dotenv
  files:
    .env: |
      A=1
  dag: |
    type: chain
    preconditions: ['test "$A" = 1']
    steps:
      - run: echo ran
        env: {B: "2"}
        preconditions: ['test "$A$B" = 12']
  prints: [ran]
- name: handlers on success
  dag: |
    type: chain
    handler_on:
      exit: {run: echo exit $DAG_RUN_STATUS}
      success: {run: echo success $DAG_RUN_STATUS}
      failure: {run: echo failure}
      init: {run: echo init $DAG_RUN_STATUS}
    steps:
      - run: echo "ran [$DAG_RUN_STATUS]"
  prints: [init running, 'ran []', success succeeded, exit succeeded]
  never: [failure]
- name: handlers on failure
  dag: |
    type: chain
    handler_on:
      exit: {run: echo exit $DAG_RUN_STATUS}
      success: {run: echo success}
      failure: {run: echo failure $DAG_RUN_STATUS}
    steps:
      - run: exit 3
      - run: echo never
  prints: [failure failed, exit failed]
  never: [never]
  exit: 1
- name: init's output
  dag: |
    type: chain
    handler_on:
      init: {run: echo tok, output: T}
      exit: {run: 'echo "exit [$T]"'}
    steps:
      - run: echo "[$T]"
  prints: [tok, '[]', 'exit []']
- name: success handler fails
  dag: |
    type: chain
    handler_on:
      success: {run: exit 1}
      failure: {run: echo failure}
      exit: {run: echo exit $DAG_RUN_STATUS}
    steps:
      - run: echo ran
  prints: [ran, exit failed]
  never: [failure]
  exit: 1
- name: exit handler fails
  dag: |
    type: chain
    handler_on:
      exit: {run: exit 1}
    steps:
      - run: echo ran
  prints: [ran]
  exit: 1
- name: exit handler fails but may
  dag: |
    type: chain
    handler_on:
      exit: {run: exit 1, continue_on: {failure: true, mark_success: true}}
    steps:
      - run: echo ran
  prints: [ran]
  exit: 1
- name: handler sees env, params and outputs
  dag: |
    type: chain
    env: {E: e}
    params: P=p
    handler_on:
      exit: {run: echo $E $P $O $H, env: {H: h}}
    steps:
      - {run: echo o, output: O}
  prints: [o, e p o h]
- name: handler's output reaches exit
  dag: |
    type: chain
    handler_on:
      success: {run: echo s, output: S}
      exit: {run: 'echo "[$S]"'}
    steps:
      - run: echo ran
  prints: [ran, s, '[]']
- name: handler with command and script
  dag: |
    type: chain
    handler_on:
      success: {command: echo ok}
      exit:
        script: |
          echo a
          echo b
    steps:
      - run: echo ran
  prints: [ran, ok, a, b]
- name: all steps skipped
  dag: |
    type: chain
    handler_on:
      success: {run: echo success $DAG_RUN_STATUS}
      abort: {run: echo abort}
    steps:
      - {run: echo ran, preconditions: ["false"]}
  prints: [success succeeded]
  never: [abort, ran]
- name: continue_on failed
  dag: |
    type: chain
    steps:
      - {run: exit 1, continue_on: failed}
      - run: echo next
  prints: [next]
  exit: 1
- name: continue_on the only step
  dag: |
    type: chain
    handler_on:
      failure: {run: echo failure}
      success: {run: echo success}
    steps:
      - {run: exit 1, continue_on: {failure: true}}
  prints: [failure]
  exit: 1
- name: continue_on exit codes
  dag: |
    type: chain
    steps:
      - {run: exit 2, continue_on: {exit_code: [1, 2]}}
      - {run: exit 3, continue_on: {exit_code: 3, mark_success: true}}
      - {run: echo third; exit 4, continue_on: {exit_code: [1]}}
      - run: echo never
  prints: [third]
  never: [never]
  exit: 1
- name: continue_on failure beside exit codes
  dag: |
    type: chain
    steps:
      - {run: exit 4, continue_on: {failure: true, exit_code: [1]}}
      - run: echo next
  prints: [next]
  exit: 1
- name: continue_on output
  dag: |
    type: chain
    steps:
      - {run: echo already exists; exit 1, continue_on: {output: [exists], mark_success: true}}
      - {run: echo WARN 12; exit 1, continue_on: {output: ["re:^WARN [0-9]+"]}}
      - run: echo next
  prints: [already exists, WARN 12, next]
  exit: 1
- name: mark_success alone
  dag: |
    type: chain
    steps:
      - {run: exit 1, continue_on: {mark_success: true}}
      - run: echo next
  never: [next]
  exit: 1
- name: mark_success after retries
  dag: |
    type: chain
    steps:
      - run: echo try; exit 1
        retry_policy: {limit: 1, interval_sec: 0}
        continue_on: {failure: true, mark_success: true}
      - run: echo next
  prints: [try, next]
- name: continue_on after a missing command
  dag: |
    type: chain
    steps:
      - {run: no_such_tool, continue_on: {exit_code: [127]}}
      - run: echo next
  prints: [next]
  exit: 1
- name: continue_on exit code 124
  dag: |
    type: chain
    steps:
      - {run: sleep 3, timeout_sec: 1, continue_on: {exit_code: [124]}}
      - run: echo next
  prints: [next]
  exit: 1
- name: cleanup step with continue_on after a failure
  dag: |
    type: chain
    steps:
      - run: exit 1
      - {run: echo cleanup, continue_on: failed}
      - run: echo last
  never: [cleanup, last]
  exit: 1
- name: skip spreads, then stops
  dag: |
    type: chain
    steps:
      - {run: echo a, preconditions: ["false"]}
      - {run: echo b, continue_on: skipped}
      - run: echo c
  prints: [c]
- name: retries run out
  dag: |
    type: chain
    steps:
      - run: echo try; exit 1
        retry_policy: {limit: 2, interval_sec: 0}
  prints: [try]
  exit: 1
- name: retries for some exit codes
  dag: |
    type: chain
    steps:
      - run: echo try; exit 2
        retry_policy: {limit: 2, interval_sec: 0, exit_code: [1]}
  prints: [try]
  exit: 1
- name: retries with backoff
  dag: |
    type: chain
    steps:
      - run: echo try; exit 1
        retry_policy: {limit: 2, interval_sec: 1, backoff: true, max_interval_sec: 1}
  prints: [try]
  exit: 1
- name: a timed-out step is retried
  dag: |
    type: chain
    steps:
      - run: echo try; sleep 3
        timeout_sec: 1
        retry_policy: {limit: 1, interval_sec: 0}
  prints: [try]
  exit: 1
- name: retry of a list
  dag: |
    type: chain
    steps:
      - run: [echo a, test -e s || (touch s; exit 1), echo c]
        retry_policy: {limit: 1, interval_sec: 0}
  prints: [a, c]
- name: a step's timeout is longer than the DAG's
  dag: |
    type: chain
    timeout_sec: 1
    steps:
      - {run: sleep 2; echo finished, timeout_sec: 10}
  never: [finished]
  exit: 1
- name: no SHELL
  env: {SHELL: null}
  dag: |
    type: chain
    steps:
      - run: echo "[${BASH_VERSION:+bash}]"
  prints: ['[]']
- name: SHELL is nologin
  env: {SHELL: /usr/sbin/nologin}
  dag: |
    type: chain
    steps:
      - run: echo hi
  prints: [This account is currently not available.]
  exit: 1
- name: DAG shell
  dag: |
    type: chain
    shell: sh
    steps:
      - run: echo "[${BASH_VERSION:+bash}]"; false; echo after
  prints: ['[]']
  exit: 1
- name: DAG shell as a list
  dag: |
    type: chain
    shell: [bash, -eu, -o, pipefail]
    steps:
      - run: echo ok
      - run: |
          echo $NOPE
          echo after
  prints: [ok]
  exit: 1
- name: DAG shell with -euo
  dag: |
    type: chain
    shell: /bin/bash -euo pipefail
    steps:
      - run: echo ok
      - run: |
          false | true
          echo after
  prints: [ok]
  exit: 1
- name: DAG shell_args
  dag: |
    type: chain
    shell: bash
    shell_args: [-u]
    steps:
      - run: echo $NOPE; echo after
  exit: 1
- name: step shell has no errexit
  dag: |
    type: chain
    steps:
      - {command: false; echo after, shell: bash}
      - run: false; echo after2
        with: {shell: bash}
      - shell: bash
        script: |
          false
          echo after3
  prints: [after, after2, after3]
- name: step shell args
  dag: |
    type: chain
    shell: bash -u
    steps:
      - run: echo "[$NOPE]"; false | true; echo $?
        with: {shell: bash, shell_args: [-o, pipefail]}
  prints: ['[]', '1']
- name: shell is missing
  dag: |
    type: chain
    shell: zsh9
    steps:
      - run: echo hi
  exit: 1
- name: command sh with a script
  dag: |
    type: chain
    steps:
      - command: sh
        script: |
          echo before
          false
          echo after
  prints: [before, after]
- name: script alone
  dag: |
    type: chain
    steps:
      - script: |
          echo before
          false
          echo after
  prints: [before]
  exit: 1
- name: shebang bash
  dag: |
    type: chain
    steps:
      - run: |
          #!/bin/bash
          false
          echo after
  prints: [after]
- name: shebang with flags
  dag: |
    type: chain
    steps:
      - run: |
          #!/bin/bash -eu
          echo a
          echo $NOPE
  prints: [a]
  exit: 1
- name: shebang beside command
  dag: |
    type: chain
    steps:
      - command: python3
        script: |
          #!/bin/sh
          print("py")
  prints: [py]
- name: python with variables
  dag: |
    type: chain
    env: {WHO: ops}
    steps:
      - command: python3
        script: |
          print("hi $WHO", 'x ${WHO}', "y ${WHO}")
  prints: ['hi $WHO x ${WHO} y ${WHO}']
- name: python with a number from env
  dag: |
    type: chain
    env: {N: "3"}
    steps:
      - command: python3
        script: |
          print(${N} + 1)
  exit: 1
- name: python with JSON from an output
  dag: |
    type: chain
    steps:
      - run: echo '{"a":1}'
        output: J
      - command: python3
        script: |
          import json
          print(json.loads('''${env.J}''')["a"])
  prints: ['{"a":1}', '1']
- name: perl script
  dag: |
    type: chain
    env: {WHO: ops}
    steps:
      - command: perl
        script: |
          my $x = "a"; print "$x $ENV{WHO}\n"; "ab" =~ /(a)/; print "$1\n";
  prints: [a ops, a]
- name: command is a pipeline with a script
  dag: |
    type: chain
    steps:
      - command: cat
        script: |
          line $HOME
  prints: [line $HOME]
- name: command is a relative interpreter
  files:
    venv/bin/python: |
      #!/bin/sh
      echo venv
  dag: |
    type: chain
    working_dir: .
    steps:
      - command: venv/bin/python
        script: print(1)
  prints: [venv]
- name: command list
  dag: |
    type: chain
    steps:
      - command: [echo a, echo b]
  prints: [a, b]
- name: command of several lines
  dag: |
    type: chain
    steps:
      - command: |
          X=1
          echo $X
          false
          echo after
  prints: ['1']
  exit: 1
- name: command folded
  dag: |
    type: chain
    steps:
      - command: >
          echo a
          b
  prints: [a b]
- name: command with quotes and operators
  dag: |
    type: chain
    env: {V: x y}
    steps:
      - command: echo "a  b" 'c $V' | tr a-z A-Z && echo $V > f; cat f
      - command: echo `echo tick` $(echo sub) \$V
  prints: [A  B C $V, x y, tick sub $V]
- name: command with a backtick that needs the folder
  files:
    w/n: |
      7
  dag: |
    type: chain
    working_dir: w
    steps:
      - command: echo `cat n`
      - run: echo `cat n`
  prints: ['7']
- name: script with a backtick on a local
  dag: |
    type: chain
    steps:
      - script: |
          X=5
          echo `echo $X`
  prints: ['5']
- name: escaped dollar
  dag: |
    type: chain
    env: {V: x}
    steps:
      - run: echo "\$V" \$V '\$V' "\${V}"
      - command: echo "\$V" \$V '\$V'
      - script: |
          echo "\$V" '\$V'
  prints: ['$V $V \$V ${V}', $V $V \$V, $V \$V]
- name: operators in a command
  dag: |
    type: chain
    env: {F: a.tar.gz}
    steps:
      - run: echo ${F%%.*} ${F^^} ${#F} ${NOPE:-d} ${F/tar/zip}
      - command: echo ${F%%.*} ${NOPE:-d}
  prints: [a A.TAR.GZ 8 d a.zip.gz, a d]
- name: bash arrays
  dag: |
    type: chain
    steps:
      - run: |
          a=(x y); echo "${a[@]}" "${#a[@]}" "${a[1]}" $$ > /dev/null; echo "${a[1]}"
  prints: [y]
- name: a heredoc with a quoted end
  dag: |
    type: chain
    env: {V: x}
    steps:
      - run: |
          cat <<'E'
          $V ${V} \$V
          E
      - script: |
          cat <<'E'
          $V ${V}
          E
  prints: ['$V ${V} \$V', '$V ${V}']
- name: steps as texts
  dag: |
    type: chain
    steps:
      - echo a
      - echo b
  prints: [a, b]
- name: steps as a map
  dag: |
    steps:
      b: {run: echo b, depends: a}
      a: {run: echo a}
  prints: [a, b]
- name: DAG name
  dag: |
    type: chain
    name: nightly
    steps:
      - run: echo $DAG_NAME ${context.dag.name} ${context.trigger.type}
  prints: [nightly nightly manual]
- name: defaults
  dag: |
    type: chain
    defaults:
      retry_policy: {limit: 1, interval_sec: 0}
      continue_on: failed
      env: [{A: d}, {B: d}]
    steps:
      - run: echo $A $B; exit 1
        env: [{B: s}]
      - run: echo once; exit 1
        retry_policy: {limit: 0, interval_sec: 0}
      - run: echo last
  prints: [d s, once, last]
  exit: 1
- name: defaults reach handlers
  dag: |
    type: chain
    defaults:
      env: {A: d}
      preconditions: [test ! -e stop]
    handler_on:
      exit: {run: 'echo "exit [$A]"'}
    steps:
      - run: echo $A
  prints: [d, 'exit [d]']
- name: defaults timeout turned off
  dag: |
    type: chain
    defaults: {timeout_sec: 1}
    steps:
      - {run: sleep 1.5; echo done, timeout_sec: 0}
  prints: [done]
- name: base env
  home:
    base.yaml: |
      env:
        - A: base
        - B: base
  dag: |
    type: chain
    env:
      - B: own-${A}
    steps:
      - run: echo $A $B
  prints: [base own-base]
- name: env extends PATH once
  dag: |
    type: chain
    env:
      - PATH: /d:${PATH}
    steps:
      - run: printenv PATH
        env: [{PATH: "/s:${PATH}"}]
  prints: ['/s:/d:/usr/local/bin:/usr/bin:/bin']
- name: base handler turned off
  home:
    base.yaml: |
      handler_on:
        failure: {run: echo base failure}
  dag: |
    type: chain
    handler_on: {}
    steps:
      - run: exit 1
  prints: [base failure]
  exit: 1
- name: base preconditions and own
  home:
    base.yaml: |
      preconditions: ["false"]
  dag: |
    type: chain
    preconditions: ["true"]
    steps:
      - run: echo ran
  prints: [ran]
- name: base preconditions
  home:
    base.yaml: |
      preconditions: ["false"]
  dag: |
    type: chain
    steps:
      - run: echo ran
  never: [ran]
- name: base defaults
  home:
    base.yaml: |
      defaults:
        retry_policy: {limit: 1, interval_sec: 0}
        env: {A: b}
  dag: |
    type: chain
    defaults:
      env: {B: o}
    steps:
      - run: echo "[$A] [$B]"; exit 1
  prints: ['[b] [o]']
  exit: 1
- name: base dotenv
  home:
    base.yaml: |
      dotenv: shared.env
    shared.env: |
      A=home
  dag: |
    type: chain
    steps:
      - run: echo "[$A]"
  prints: ["there is no dotenv file 'shared.env'"]
  never: ['[]']
  exit: 1
  ours: true
- name: base env against own params
  home:
    base.yaml: |
      env: {A: base}
  dag: |
    type: chain
    params: A=own
    steps:
      - run: echo "[$A]"
  prints: ['[base]']
- name: base chain
  home:
    base.yaml: |
      type: chain
  dag: |
    steps:
      - run: sleep 0.3; touch f
      - run: ls f
  prints: [f]
- name: passthrough list
  home:
    config.yaml: |
      env_passthrough: [A_ONE, B_TWO]
  env: {A_ONE: '1', B_TWO: '2', C: '3'}
  dag: |
    type: chain
    steps:
      - run: echo "[$A_ONE] [$B_TWO] [$C]"
  prints: ['[1] [2] []']
- name: passthrough text
  home:
    config.yaml: |
      env_passthrough: A_ONE, B_TWO
  env: {A_ONE: '1', B_TWO: '2'}
  dag: |
    type: chain
    steps:
      - run: echo "[$A_ONE] [$B_TWO]"
  prints: ['[1] [2]']
- name: passthrough text with spaces
  home:
    config.yaml: |
      env_passthrough: A_ONE B_TWO
  env: {A_ONE: '1', B_TWO: '2'}
  dag: |
    type: chain
    steps:
      - run: echo "[$A_ONE] [$B_TWO]"
  prints: ['[] []']
- name: passthrough by variable
  env: {APP_X: '1', DAGU_ENV_PASSTHROUGH: APP_X}
  dag: |
    type: chain
    steps:
      - run: echo "[$APP_X]"
  prints: ['[1]']
- name: tz in config
  home:
    config.yaml: |
      tz: Asia/Tokyo
  dag: |
    type: chain
    steps:
      - run: date +%z; echo "[$TZ] [$DAGU_TZ]"
  prints: [+0900, '[Asia/Tokyo] []']
- name: tz in config with no TZ
  home:
    config.yaml: |
      tz: Asia/Tokyo
  env: {TZ: null}
  dag: |
    type: chain
    steps:
      - run: date +%z; echo "[$TZ]"
  prints: [+0900, '[Asia/Tokyo]']
- name: step reads its own stdout file
  dag: |
    type: chain
    steps:
      - run: echo $DAG_RUN_STEP_STDOUT_FILE > p; echo hello
      - run: cat "$(cat p)"
  prints: [hello]
- name: anchors
  dag: |
    type: chain
    steps:
      - &s
        name: a
        env: {X: one}
        run: echo $X
      - <<: *s
        name: b
        env: {X: two}
  prints: [one, two]
- name: 'untyped: depends on a later step'
  dag: |
    steps:
      - {name: report, run: echo report, depends: fetch}
      - {name: fetch, run: echo fetch}
  prints: [fetch, report]
- name: untyped under Dagu's own base.yaml
  home:
    base.yaml: |
      type: graph
      overlap_policy: skip
      log_output: separate
      hist_retention_days: 30
      max_clean_up_time_sec: 5
      max_active_steps: 10
      max_output_size: 1048576
      catchup_window: "6h"
  dag: |
    steps:
      - {name: db, run: exit 1}
      - {name: files, run: echo files backed up}
  prints: [files backed up]
  exit: 1
- name: chain under Dagu's own base.yaml
  home:
    base.yaml: |
      type: graph
      overlap_policy: skip
      log_output: separate
      hist_retention_days: 30
      max_clean_up_time_sec: 5
      max_active_steps: 10
      max_output_size: 1048576
      catchup_window: "6h"
  dag: |
    type: chain
    steps:
      - run: sleep 0.2; touch f
      - run: ls f
  prints: [f]
- name: base shell with pipefail
  home:
    base.yaml: |
      shell: bash -o pipefail
  dag: |
    steps:
      - run: false | true; echo after
  exit: 1
- name: SHELL in the DAG's env
  dag: |
    type: chain
    env: {SHELL: /bin/sh}
    steps:
      - run: echo "[${BASH_VERSION:+bash}]"
  prints: ['[bash]']
- name: TZ in the DAG's env
  dag: |
    type: chain
    env: {TZ: Asia/Tokyo}
    steps:
      - run: date +%z
  prints: [+0900]
- name: a reference in a comment and a trailing backslash
  dag: |
    type: chain
    env: {A: x}
    steps:
      - run: |
          # it's ${A}
          echo "${A}" \
            'y'
  prints: [x y]
- name: an apostrophe in a value
  dag: |
    type: chain
    params:
      - WHO: O'Neil
    steps:
      - run: echo "hi ${params.WHO}" "${WHO}" $WHO
  prints: [hi O'Neil O'Neil O'Neil]
- name: JSON body with a multi-line output
  dag: |
    type: chain
    steps:
      - run: printf 'a\nb\n'
        output: LOG
      - run: |
          echo '{"text": "${LOG}"}'
  prints: [a, b, '{"text": "a\nb"}']
- name: precondition on DAG env built from a param
  args: [S=prod]
  dag: |
    type: chain
    params: S=dev
    env: {T: "${S}"}
    preconditions: [{condition: "${T}", expected: prod}]
    steps:
      - run: echo ran
  prints: [ran]
