"""A script written against a release keeps working: its commands, flags and JSON fields remain.

The fixtures are what that release printed. Never replace one.
"""

import json
import re

import pytest
from support import FIXTURES, audit

HEAT = ["capture-1/heat_fixed.db", "capture-1/heat_broken.db"]
RANKS = "capture-1/every_table.db"
JSON_COMMANDS = {
    "report-heat": ["report", HEAT[1]],
    "report-gemm": ["report", "capture-1/gemm_counters.db"],
    "report-ranks": ["report", RANKS],
    "gate": ["gate", RANKS, "--max-bytes=1", "--per=process", "--fail-on=leak"],
    "diff-heat": ["diff", *HEAT],
    "diff-ranks": ["diff", "capture-1/gemm_counters.db", RANKS],
}
JSON_TYPES = {
    dict: "object",
    list: "array",
    str: "text",
    bool: "flag",
    int: "number",
    float: "number",
}


def fields(value, path=""):
    """Yields each field's path, and that with its type unless it is null."""
    yield path
    if value is not None:
        yield f"{path}: {JSON_TYPES[type(value)]}"
    if isinstance(value, dict):
        for key, member in value.items():
            yield from fields(member, f"{path}.{key}")
    elif isinstance(value, list):
        for element in value:
            yield from fields(element, f"{path}[]")


def json_output(name):
    return audit(*JSON_COMMANDS[name], "--format=json", cwd=FIXTURES, status=None).stdout


@pytest.mark.parametrize("command", ["report", "gate", "diff"])
def test_every_released_json_field_remains_with_its_type(command):
    released, current = set(), set()
    for name in JSON_COMMANDS:
        if name.startswith(command):
            released.update(fields(json.loads((FIXTURES / f"json-1/{name}.json").read_text())))
            current.update(fields(json.loads(json_output(name))))
    assert ".schema: number" in released
    assert released - current == set()


def flags(command):
    """The flags in a command's help, each alone, with its short form and with each choice."""
    found = set()
    pattern = r"^  (?:(-\w), |    )(--[\w-]+)(?:[ =]([\w-]+(?:\|[\w-]+)+))?"
    for short, long, choices in re.findall(pattern, audit("help", command).stdout, re.MULTILINE):
        found |= {long, f"{short} {long}".strip()}
        found |= {f"{long}={choice}" for choice in choices.split("|") if choice}
    return found


def test_every_released_command_flag_and_choice_remains():
    released = json.loads((FIXTURES / "flags-1.json").read_text())
    for command, names in released.items():
        assert set(names) - flags(command) == set(), command
    audit("--version")
