"""No output shows a secret that was on the command line."""

import pytest
from support import PROGRAMS, audit, report
from support.spool import Spool

RESULT_DEPENDENT = 6


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (["--token=a b", "--steps=3"], ["--token=***", "--steps=3"]),
        (["--api-key", "a b", "x"], ["--api-key", "***", "x"]),
        (["-password", "-1"], ["-password", "***"]),
        (["HF_TOKEN=a", "PGPASSWORD=1234"], ["HF_TOKEN=***", "PGPASSWORD=***"]),
        (["wandb.apiKey=a", "--keyValue=b"], ["wandb.apiKey=***", "--keyValue=***"]),
        (["--env=AWS_SECRET_ACCESS_KEY=a/b"], ["--env=AWS_SECRET_ACCESS_KEY=***"]),
        (["--api-keys=a,b"], ["--api-keys=***"]),
        (["https://me:p@ss@host:80/a@b"], ["https://me:***@host:80/a@b"]),
        (["A_KEY='a b' ./p --secret \"c d\" -n 3"], ["A_KEY=***"]),
        (["env A_KEY='a b' ./p --secret \"c d\" -n 3"], ["env A_KEY=*** ./p --secret *** -n 3"]),
        (
            ["DB_PASS=1", "MYSQL_PWD=b", "--dbPass", "c"],
            ["DB_PASS=***", "MYSQL_PWD=***", "--dbPass", "***"],
        ),
        (["git+https://abc@h/r", "https://abc:@h"], ["git+https://***@h/r", "https://***:@h"]),
        (
            ["h/?X-Amz-Signature=a%2F&n=1", "h/?n=1&sig=b"],
            ["h/?X-Amz-Signature=***&n=1", "h/?n=1&sig=***"],
        ),
        (
            ["-H", "Authorization: Bearer a.b", "X-Api-Key:c"],
            ["-H", "Authorization: ***", "X-Api-Key:***"],
        ),
        (["curl -H 'Cookie: a=1; b=2' h"], ["curl -H 'Cookie: ***' h"]),
        (['{"api_key": "a, b", "n": 1}'], ['{"api_key": ***, "n": 1}']),
        (
            ["{'db': {'pass': 12}}", r'"{\"token\":\"a\"}"'],
            ["{'db': {'pass': ***}}", r'"{\"token\":***}"'],
        ),
        (["--bypass=1", "--passes", "2", "--sig=0.5", "--author=me", "ssh://git@h/r"], None),
        (['{"max_tokens": 100}', "my-key.cu:12", "t.py::test-key::x"], None),
        (["--tokenizer", "gpt2", "--max-tokens", "100", "--keyframes=2"], None),
        (["--no-token", "--fast", "token", "x", "http://host:80/a@b"], None),
    ],
)
def test_a_secret_is_hidden_and_nothing_else(given, shown):
    audit("run", "--dry-run", "true", *given)
    assert report()["run"]["command"] == ["true", *(shown or given)]


def test_a_process_row_hides_all_of_a_secret_that_has_spaces():
    words = "--password", "a HUSH", "--token=b HUSH", "two words"
    audit("run", "--dry-run", PROGRAMS / "gate_puppet", *words, input="up 8\n")
    [process] = report()["processes"]
    assert process["command"].endswith(" --password *** --token=*** two words")


def test_no_format_shows_one():
    words = "--token=HUSH", "--password", "HUSH", "ftp://me:HUSH@host"
    run = audit("run", "--dry-run", PROGRAMS / "gate_puppet", *words, input="up 8\n")
    outputs = [
        run.stderr,
        audit("export", "-f", "perfetto").stdout,
        audit("report", "--by", "process").stdout,
    ]
    for form in "text", "markdown", "html", "json":
        outputs += [audit("report", "-f", form).stdout]
        outputs += [audit("diff", "audit.db", "audit.db", "-f", form).stdout]
    assert "--token=***" in outputs[1]
    assert not [output for output in outputs if "HUSH" in output]


@pytest.mark.parametrize("form", ["text", "markdown", "json", "github", "junit"])
def test_the_gate_hides_one_that_a_caveat_quotes(form):
    spool = Spool()
    process = spool.process()
    process.copy("h2d", 8)
    process.caveat(RESULT_DEPENDENT, "save again: bash -c './p --token=HUSH'")
    spool.capture("audit.db")
    output = audit("gate", "--max-copies=1", "-f", form, status=3).stdout
    assert "token=" in output and "HUSH" not in output
