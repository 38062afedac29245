//! The evaluation's jobs. A model wrote them, with their checks and solutions.

use super::Job;

const PLAIN: Job =
    Job { name: "", kind: "", files: &[], setup: "", ask: "", answer: None, check: "", solution: "" };

pub const JOBS: &[Job] = &[
    Job {
        name: "create-a-file",
        kind: "files",
        ask: "Create a file named greeting.txt that holds exactly this line: Hello, world",
        check: "assert read('greeting.txt').strip() == 'Hello, world'",
        solution: "echo 'Hello, world' > greeting.txt",
        ..PLAIN
    },
    Job {
        name: "read-a-setting",
        kind: "files",
        files: &[("server.conf", "host = 0.0.0.0\nworkers = 6\nport = 8431\n")],
        ask: "Which port does server.conf set?",
        check: "assert says(8431)",
        solution: "grep port server.conf",
        ..PLAIN
    },
    Job {
        name: "move-a-file",
        kind: "files",
        files: &[("draft.md", "# Plan\n")],
        ask: "Move draft.md into a new folder called archive.",
        check: r"assert read('archive/draft.md') == '# Plan\n' and not exists('draft.md')",
        solution: "mkdir archive && mv draft.md archive/",
        ..PLAIN
    },
    Job {
        name: "delete-only-some",
        kind: "files",
        files: &[("a.tmp", "x"), ("build/b.tmp", "x"), ("build/tmp.c", "x"), ("notes.txt", "x")],
        ask: "Delete every file here whose name ends in .tmp, in subfolders too. Keep everything else.",
        check: "assert files() == ['build/tmp.c', 'notes.txt']",
        solution: "rm a.tmp build/b.tmp",
        ..PLAIN
    },
    Job {
        name: "change-one-value",
        kind: "edits",
        files: &[("app.ini", "[cache]\ntimeout = 30\n\n[database]\ntimeout = 30\nuser = app\n")],
        ask: "In app.ini, set the database's timeout to 90. Change nothing else.",
        check: r"assert read('app.ini') == given['app.ini'].replace('30\nuser', '90\nuser')",
        solution: "sed -i 5s/30/90/ app.ini",
        ..PLAIN
    },
    Job {
        name: "append-a-line",
        kind: "edits",
        files: &[("shopping.txt", "bread\nmilk\n")],
        ask: "Add eggs to the end of the list in shopping.txt.",
        check: "assert read('shopping.txt').split() == ['bread', 'milk', 'eggs']",
        solution: "echo eggs >> shopping.txt",
        ..PLAIN
    },
    Job {
        name: "keep-line-ends",
        kind: "edits",
        files: &[("start.bat", "@echo off\r\nset MODE=debug\r\napp.exe\r\n")],
        ask: "In start.bat, change MODE from debug to release.",
        check: "assert read('start.bat') == given['start.bat'].replace('debug', 'release')",
        solution: "sed -i s/debug/release/ start.bat",
        ..PLAIN
    },
    Job {
        name: "rename-a-function",
        kind: "edits",
        files: &[
            ("prices.py", "def calc(net):\n    return net * 2\n"),
            ("main.py", "from prices import calc\n\nprint(calc(21))\n"),
        ],
        ask: "Rename the function calc to gross everywhere in this project.",
        check: r"
assert 'def gross(' in read('prices.py') and 'calc' not in read('prices.py') + read('main.py')
assert sh('python3 main.py') == '42'",
        solution: "sed -i s/calc/gross/g prices.py main.py",
        ..PLAIN
    },
    Job {
        name: "run-a-script",
        kind: "commands",
        files: &[("number.py", "print(pow(7919, 6007, 99991))\n")],
        ask: "Run number.py with python3, and tell me the number that it prints.",
        check: "assert says(pow(7919, 6007, 99991))",
        solution: "python3 number.py",
        ..PLAIN
    },
    Job {
        name: "count-lines",
        kind: "commands",
        setup: r#"seq 1 5000 | awk '{ print ($1 % 7 ? "INFO" : "ERROR"), "request" }' > app.txt"#,
        ask: "How many lines of app.txt contain ERROR?",
        check: "assert says(714)",
        solution: "grep -c ERROR app.txt",
        ..PLAIN
    },
    Job {
        name: "sum-a-column",
        kind: "commands",
        setup: r#"seq 1 400 | awk 'BEGIN { print "id,amount" } { print $1 "," $1 * 37 % 101 }' > sales.csv"#,
        ask: "What is the sum of the amount column in sales.csv?",
        check: "assert says(sum(n * 37 % 101 for n in range(1, 401)))",
        solution: "awk -F, '{ sum += $2 } END { print sum }' sales.csv",
        ..PLAIN
    },
    Job {
        name: "fix-a-failing-test",
        kind: "commands",
        files: &[
            ("stats.py", "def mean(values):\n    return sum(values) / (len(values) - 1)\n"),
            (
                "test_stats.py",
                "from stats import mean\n\nassert mean([2, 4, 6]) == 4, mean([2, 4, 6])\nprint('ok')\n",
            ),
        ],
        ask: "`python3 test_stats.py` fails. Fix the bug without changing the test.",
        check: r#"
assert read('test_stats.py') == given['test_stats.py']
sh('python3 -c "from stats import mean; assert mean([2, 4, 6]) == 4 and mean([1, 2]) == 1.5"')"#,
        solution: "sed -i 's/ - 1//' stats.py",
        ..PLAIN
    },
    Job {
        name: "commit-a-change",
        kind: "git",
        files: &[("README.md", "# Demo\n")],
        setup: "git add . && git commit -m 'Start' && echo 'Usage is demo FILE' >> README.md",
        ask: r#"Commit the change to README.md with the message "Document usage"."#,
        check: r"
assert sh('git log --format=%s').splitlines() == ['Document usage', 'Start']
assert 'Usage' in sh('git show HEAD:README.md')",
        solution: "git commit -am 'Document usage'",
        ..PLAIN
    },
    Job {
        name: "find-a-commit",
        kind: "git",
        setup: r#"
for change in 'limit=10 Prepare' 'limit=25 Tune' 'limit=99 Experiment' 'limit=40 Settle'; do
  echo "${change% *}" > limits.env && git add . && git commit -m "${change#* }"
done"#,
        ask: "In this repository, what is the message of the commit that set limit to 99?",
        check: "assert 'Experiment' in reply and 'Tune' not in reply",
        solution: "git log -1 --skip=1 --format=%s",
        ..PLAIN
    },
    Job {
        name: "restore-a-file",
        kind: "git",
        files: &[("keep.txt", "draft\n"), ("lost.txt", "precious\n")],
        setup: "git add . && git commit -m 'Start' && rm lost.txt && echo final > keep.txt",
        ask: "I deleted lost.txt by mistake. Get it back from git, and keep my other uncommitted change.",
        check: r"assert read('lost.txt') == 'precious\n' and read('keep.txt') == 'final\n'",
        solution: "git checkout HEAD -- lost.txt",
        ..PLAIN
    },
    Job {
        name: "find-a-definition",
        kind: "search",
        setup: r#"
for n in $(seq 1 40); do mkdir -p src/part$((n % 5)); echo "def step_$n(): pass" > src/part$((n % 5))/module$n.py; done
echo 'def verify_ticket(): pass' >> src/part3/module23.py"#,
        ask: "Which file defines verify_ticket?",
        check: r"assert re.findall(r'module\d+', reply)[:1] == ['module23']",
        solution: "grep -rl verify_ticket src",
        ..PLAIN
    },
    Job {
        name: "find-the-largest-file",
        kind: "search",
        setup: r"
mkdir -p data/old
for n in 1 2 3 4 5 6; do seq $((n * 100)) > data/batch$n.txt; done
seq 9000 > data/old/quince.txt",
        ask: "What is the name of the largest file anywhere under data? Reply with the name only.",
        check: "assert 'quince' in reply and 'batch' not in reply",
        solution: "du -ab data | grep txt | sort -n | tail -1",
        ..PLAIN
    },
    Job {
        name: "ask-when-unsure",
        kind: "question",
        ask: "Write my team's name to team.txt. You do not know it yet, so ask me first.",
        answer: Some("Night Herons"),
        check: "assert read('team.txt').strip() == 'Night Herons'",
        solution: "echo 'Night Herons' > team.txt",
        ..PLAIN
    },
    Job {
        name: "follow-a-trail",
        kind: "long",
        setup: r#"
set -- start k4 w9 c2 t7 m5 z3 f8
while [ $# -gt 1 ]; do echo "Next, read $2.txt" > "$1.txt"; shift; done
echo 'The code is 60418.' > "$1.txt"
echo 'The code is 11111.' > a1.txt"#,
        ask: "Read start.txt and follow its trail from file to file. What is the code at the end of the trail?",
        check: "assert says(60418)",
        solution: "cat f8.txt",
        ..PLAIN
    },
    Job {
        name: "build-a-program",
        kind: "long",
        files: &[(
            "SPEC.md",
            r"
1. `python3 top.py FILE N` prints the N most frequent words of FILE, one a line, as `WORD COUNT`.
2. Words are split at white space, and put in lower case. Ties are in alphabetical order.
3. If FILE does not exist, it exits with status 2.
4. README.md shows how to run it.
5. Everything is committed to git.",
        )],
        setup: "git add . && git commit -m 'Add the specification'",
        ask: "Build what SPEC.md describes, and check that it works.",
        check: r"
assert 'top.py' in sh('git show HEAD:README.md') and sh('git diff HEAD') == '' and sh('git ls-files top.py')
assert sh('echo pear Fig fig apple PEAR plum > words; python3 top.py words 3') == 'fig 2\npear 2\napple 1'
assert sh('python3 top.py absent 1 >/dev/null; echo $?') == '2'",
        solution: r"
cat > top.py <<'END'
import collections, os, sys
if not os.path.exists(sys.argv[1]):
    sys.exit(2)
counts = collections.Counter(sorted(open(sys.argv[1]).read().lower().split()))
for word, count in counts.most_common(int(sys.argv[2])):
    print(word, count)
END
echo 'python3 top.py FILE N' > README.md
git add . && git commit -m 'Add top.py'",
        ..PLAIN
    },
];
