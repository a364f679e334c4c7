# Each case runs `dag` as job.yaml with `cronfp start`, in the dags/ folder of a Dagu home. The answers are Dagu 2.15's,
# read from its source, tests and specs. See README.md for the keys.

- name: a double-quoted reference is filled in, even inside single quotes
  dag: |
    env: {WHO: ops}
    steps:
      - run: |
          echo '{"to": "${WHO}"}'
          cat <<'END'
          owner = "${WHO}"
          END
      - {command: python3, script: 'print("py", "${WHO}")'}
  prints: ['{"to": "ops"}', 'owner = "ops"', py ops]

- name: operators, escapes and quotes in env
  dag: |
    params: [STAGE: prod]
    env:
      - FILE: dump.sql.gz
      - TARGET: ${STAGE:-dev}
      - PLAIN: ${FILE%.gz}
      - PRICE: 'cost\$usd'
      - QUOTED: "a '$FILE' b"
    steps:
      - run: echo "[$TARGET] [$PLAIN] [$PRICE] [$QUOTED]"
  prints: ["[prod] [dump.sql] [cost$usd] [a '$FILE' b]"]

- name: operators in a path
  dag: |
    env: {TAG: abcdefgh}
    steps:
      - {run: echo x, stdout: "out-${TAG:0:3}.log"}
      - run: ls
  prints: [out-abc.log]

- name: the artifacts folder is set when a DAG mentions it
  dag: |
    steps:
      - run: test -d "$DAG_RUN_ARTIFACTS_DIR" && echo there
  prints: [there]
  or_refuse: true

- name: a step's timeout is for each attempt
  dag: |
    steps:
      - timeout_sec: 2
        retry_policy: {limit: 2, interval_sec: 3}
        run: if [ -e seen ]; then echo second try; else touch seen; exit 1; fi
  prints: [second try]

- name: mark_success does not forgive the DAG's timeout
  dag: |
    timeout_sec: 1
    handler_on: {success: {run: echo GOOD}, failure: {run: echo BAD}}
    steps:
      - {run: sleep 3, continue_on: {failure: true, mark_success: true}}
  prints: [BAD]
  never: [GOOD]
  exit: 1

- name: preconditions run without -e
  dag: |
    steps:
      - preconditions: [condition: "test -e no.lock; test $? -eq 1"]
        run: echo went ahead
  prints: [went ahead]

- name: every precondition is evaluated
  dag: |
    handler_on: {exit: {run: 'echo "[$(cat trail)]"'}}
    steps:
      - {preconditions: ["printf a >> trail; false", "printf b >> trail"], run: echo x}
  prints: ["[ab]"]

- name: a POSIX class in a pattern
  dag: |
    steps:
      - preconditions: [{condition: "42", expected: "re:^[[:digit:]]+$"}]
        run: echo went ahead
  prints: [went ahead]
  or_refuse: true

- name: each item of a params list is parsed like the string form
  dag: |
    params: ['TITLE="weekly report"', A=1 B=2]
    steps:
      - run: echo "[$TITLE] [$A] [$B]"
  prints: ["[weekly report] [1] [2]"]

- name: params as JSON
  dag: |
    params: '{"REGION": "eu"}'
    steps:
      - run: echo "[$REGION]"
  prints: ["[eu]"]
  or_refuse: true

- name: base.yaml's params and dotenv are added to, not replaced
  home: {base.yaml: "params: REGION=eu\ndotenv: shared.env\n"}
  files: {shared.env: SHARED=1, own.env: OWN=2}
  dag: |
    params: DAY=mon
    dotenv: own.env
    steps:
      - run: echo "[$REGION $DAY $SHARED $OWN]"
  prints: ["[eu mon 1 2]"]

- name: dotenv with a colon and an escaped dollar
  files: {.env: "COLON: yes\nESCAPED=ab\\$cd\n"}
  dag: |
    steps:
      - run: echo "[$COLON] [$ESCAPED]"
  prints: ["[yes] [ab$cd]"]

- name: continue_on.output reads stdout only
  dag: |
    steps:
      - {run: "echo WARNING disk >&2; exit 1", continue_on: {output: [WARNING], mark_success: true}}
      - run: echo went on
  never: [went on]
  exit: 1

- name: handlers are told of a partial success
  dag: |
    handler_on: {exit: {run: 'echo "[$DAG_RUN_STATUS]"'}}
    steps:
      - {run: exit 1, continue_on: failed}
      - run: echo two
  prints: ["[partially_succeeded]"]
  exit: 1

- name: a failure handler can read the run's log and status
  dag: |
    handler_on: {failure: {run: 'test -s "$DAG_RUN_LOG_FILE" && echo "log of a ${context.run.status} run"'}}
    steps: [exit 3]
  prints: [log of a failed run]
  exit: 1

- name: the short names of the context
  dag: |
    steps:
      - {name: one, run: 'echo "[${dag.name} ${step.name}]"; test "${run.id}" = "$DAG_RUN_ID"'}
  prints: ["[job one]"]

- name: a path into JSON output
  dag: |
    steps:
      - run: |
          echo '{"dir": "old"}'
        output: INFO
      - run: echo at $INFO.dir
  prints: [at old]
  or_refuse: true

- name: of two outputs with one name, the later in depends wins
  dag: |
    type: graph
    steps:
      - {id: a, run: echo A, output: V}
      - {id: b, run: echo B, output: V}
      - {id: c, depends: [b, a], run: echo got $V}
  prints: [got A]

- name: a shell that is not a shell gets its variables filled in
  dag: |
    env: {LIMIT: "7"}
    steps:
      - {shell: python3, script: "print('limit', ${LIMIT})"}
  prints: [limit 7]
  or_refuse: true

- name: no shell at all
  dag: |
    steps:
      - {shell: direct, command: echo hello there}
  prints: [hello there]
  or_refuse: true

- name: a shell behind env gets no -e
  dag: |
    shell: /usr/bin/env bash
    steps:
      - run: false; echo went on
  prints: [went on]

- name: a shell written with joined flags runs several lines
  dag: |
    shell: sh -ec
    steps:
      - run: |
          echo first line
          echo second line
  prints: [second line]
  or_refuse: true

- name: Dagu's default shell and passed variables
  home: {config.yaml: "default_shell: /bin/bash\nenv_passthrough: ONE,TWO\n"}
  env: {ONE: "1", TWO: "2", SHELL: /bin/sh}
  dag: |
    steps:
      - run: test -n "$BASH_VERSION" && echo "[$ONE$TWO]"
  prints: ["[12]"]
