"""The distinctions that a report draws only in words, each under a name that tests can rely on.

Prefer a key or a figure in JSON. Where there is none, add a row here, so that a rewording changes
one line. Some test must expect each row to be said: a test that only expects its absence would
pass for ever once the words had changed.
"""

import re

PATTERNS = {
    # A finding's message.
    "comes-back-unchanged": r"\bunchanged\b",
    "sends-old-data": r"sent before",
    "sends-new-data": r"different content",
    "between-gpus": r"another GPU",
    "async-copy-blocks": r"\bblocks\b",
    # A finding's advice.
    "upload-once": r"Upload it once",
    "kernel-may-write": r"only if it does not write there",
    "keep-changed-trips": r"those trips must stay",
    "keep-other-uploads": r"Keep the uploads",
    "may-restore": r"only if it leaves the original alone",
    "drop-the-upload": r"drop only the upload",
    # The verdict, and a comparison of two.
    "nothing-crossed": r"No copy crossed the bus",
    "copies-on-device": r"within or between devices",
    "too-little-work": r"stay on the CPU",
    "times-not-compared": r"times are not compared",
    "nothing-compared": r"nothing is compared",
    "ranks-nearly-equal": r"Every rank moved about",
    # The causes that share a kind of caveat.
    "rival-profiler": r"another profiler",
    "stub-library": r"stubs folder|stub driver",
    "cupti-too-old": r"too old",
    "driver-too-old": r"upgrade the driver",
    "drops-unknown": r"could not say whether it dropped",
    "changed-user": r"as the user that this process becomes",
    "earlier-job": r"earlier job",
    "disk-nearly-full": r"nearly full",
    "window-only": r"recorded only",
    # What `run` and `import` say of a process that has not ended.
    "outlived": r"outlived the program",
    "spool-in-use": r"may still write to it",
    "spool-on-another-machine": r"another machine",
}


def says(text, name):
    """Whether the text draws this distinction, wherever its lines wrap."""
    return re.search(PATTERNS[name], " ".join(text.split())) is not None


def numbers(text):
    """The whole numbers in a text, in order."""
    return [int(each.replace(",", "")) for each in re.findall(r"\b\d+(?:,\d{3})*\b", text)]
