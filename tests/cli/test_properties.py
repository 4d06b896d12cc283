"""Random programs, held to a model that is simple enough to be plainly right."""

import json
import random
import struct
from collections import Counter, namedtuple

import pytest
from support import audit, report
from support.gating import SEEDS
from support.spool import DEVICE, RECORDS, Spool

pytestmark = pytest.mark.parametrize("seed", SEEDS)

COPIES = ["h2d", "d2h", "d2d"]
KINDS = [*COPIES, "memset", "launch", "sync", "alloc", "free"]
BASELINE_KINDS = [*COPIES, "sync", "alloc"]

Call = namedtuple("Call", "kind site size address failed host device")


def random_calls(chance):
    """Calls in the order they return. Their times overlap, as those of several threads do."""
    calls, live, now = [], {}, 100
    weights = [chance.randint(1, 9) for _ in KINDS]
    longest = chance.choice([5, 40, 300])
    for kind in ["h2d", "launch", *chance.choices(KINDS, weights, k=chance.randint(0, 150))]:
        failed = len(calls) > 1 and chance.random() < 0.05
        size = chance.choice([1, 4, 4096, chance.randint(1, 1 << 33)])
        address = DEVICE + (chance.randrange(20) << 34)
        if (kind == "alloc" and address in live) or (kind == "free" and address not in live):
            continue
        if kind == "alloc" and not failed:
            live[address] = size
        elif kind == "free":
            size = live[address] if failed else live.pop(address)
        elif kind in ["launch", "sync"]:
            size = 0
        now += chance.randint(1, 30)
        host = range(now - chance.randint(1, 50), now)
        start = host.start + chance.randint(0, 60)
        device = range(start, start + chance.randint(1, longest))
        site = f"{kind}_{chance.randrange(3)}"
        calls.append(Call(kind, site, size, address, failed, host, device))
    return calls


def record(chance, name, *programs, **manifest):
    """Each capture has its lines somewhere else, and its device records late and out of order."""
    spool, shift = Spool(**manifest), chance.randrange(1000)
    for calls in programs:
        process = spool.process()
        for number, call in enumerate(calls):
            line = shift + 10 * KINDS.index(call.kind) + int(call.site[-1]) + 1
            common = {
                "at": call.host.start,
                "host_ns": len(call.host),
                "thread": number % 8 + 1,
                "stack": [("/src/a.py", line, call.site), ("/src/main.py", number % 2 + 1, "main")],
                "error": "cudaErrorInvalidValue" if call.failed else None,
            }
            timed = {**common, "device_at": call.device.start, "device_ns": len(call.device)}
            if call.kind == "launch":
                process.launch(**timed)
            elif call.kind == "sync":
                process.sync(**common)
            elif call.kind == "alloc":
                process.alloc(call.size, call.address, **common)
            elif call.kind == "free":
                process.free(call.address, **common)
            else:
                process.copy(call.kind, call.size, address=call.address, **timed)

        def arrival(numbered):
            place, data = numbered
            late = struct.unpack_from("<II", data)[1] == RECORDS["activity"]
            return place + late * chance.choice([-1.5, 0, chance.randrange(400)])

        process.records = [data for _, data in sorted(enumerate(process.records), key=arrival)]
    return spool.capture(name)


def done(calls, *kinds):
    return [call for call in calls if call.kind in kinds and not call.failed]


def model_sites(calls, kinds=KINDS):
    counts, sizes = Counter(), Counter()
    for call in done(calls, *kinds):
        counts[call.site] += 1
        sizes[call.site] += call.size
    return {site: (counts[site], sizes[site]) for site in counts}


def model_totals(*programs):
    peaks, leaked = [], 0
    for calls in programs:
        live = 0
        peaks.append(0)
        for call in done(calls, "alloc", "free"):
            live += call.size if call.kind == "alloc" else -call.size
            peaks.append(live)
        leaked += live
    calls = sum(programs, [])
    return {
        **{
            kind: {"count": len(done(calls, kind)), "bytes": sum(c.size for c in done(calls, kind))}
            for kind in COPIES
        },
        "launches": len(done(calls, "launch")),
        "failed_launches": sum(call.kind == "launch" and call.failed for call in calls),
        "syncs": len(done(calls, "sync")),
        "allocations": len(done(calls, "alloc")),
        "peak_device_bytes": max(peaks),
        "leaked_bytes": leaked,
    }


def check_counts(result, *programs):
    assert result["run"]["trusted"]
    expected = model_totals(*programs)
    assert {key: result["totals"][key] for key in expected} == expected
    sites = {}
    for site in result["sites"]:
        count, size = sites.get(site["function"], (0, 0))
        sites[site["function"]] = count + site["count"], size + (site["bytes"] or 0)
    assert {name: each for name, each in sites.items() if each[0]} == model_sites(sum(programs, []))


def test_totals_and_sites_are_sums_whatever_the_cap_on_events(seed):
    chance = random.Random(seed)
    programs = [random_calls(chance) for _ in range(chance.randint(1, 3))]
    cap = chance.choice([None, 0, 20])
    check_counts(report(record(chance, "a.db", *programs, max_events=cap)), *programs)


def test_the_verdict_gives_each_nanosecond_of_the_window_to_one_thing(seed):
    chance = random.Random(seed)
    calls = random_calls(chance)
    work = [call.device for call in done(calls, "launch", *COPIES)]
    window = set(range(min(span.start for span in work), max(span.stop for span in work)))
    kernel = set().union(*(call.device for call in done(calls, "launch")))
    crossing = set().union(*(call.device for call in done(calls, "h2d", "d2h")))
    blocked = set().union(*(call.host for call in done(calls, *COPIES)))
    transfer = ((crossing | blocked) & window) - kernel
    expected = {"kernel": kernel, "transfer": transfer, "host": window - kernel - transfer}

    verdict = report(record(chance, "a.db", calls))["verdict"]
    lengths = [len(moments) for moments in expected.values()]
    assert [verdict["kernel_ns"], verdict["transfer_ns"], verdict["idle_ns"]] == lengths
    counted = dict(zip(expected, lengths, strict=False))
    counted["host"] -= verdict["one_off_idle_ns"] + verdict["tracing_ns"]
    assert counted["host"] >= 0 and counted[verdict["bound"]] == max(counted.values())


def test_merging_in_any_grouping_is_reading_together(seed):
    chance = random.Random(seed)
    programs = [random_calls(chance) for _ in range(3)]
    a, b, c = (record(chance, f"{name}.db", programs[i]) for i, name in enumerate("abc"))
    audit("merge", b, c, "-o", "bc.db")
    audit("merge", a, "bc.db", "-o", "abc.db")
    merged = report("abc.db")
    check_counts(merged, *programs)
    assert merged == report(a, b, c)


def edited(chance, calls):
    """Drops some copies and waits, and perhaps repeats or resizes one."""
    calls = [c for c in calls if c.kind in ["launch", "alloc", "free"] or chance.random() < 0.9]
    for at in chance.sample(range(len(calls)), min(len(calls), chance.randint(0, 2))):
        if calls[at].kind in COPIES and chance.random() < 0.5:
            calls[at] = calls[at]._replace(size=calls[at].size + (1 << 34))
        elif calls[at].kind in [*COPIES, "sync"]:
            calls[at:at] = [calls[at]] * 4
    return calls


def test_diff_lists_just_the_sites_that_changed(seed):
    chance = random.Random(seed)
    old = random_calls(chance)
    new = edited(chance, old)
    before, after = model_sites(old), model_sites(new)
    expected = {
        site: (*before.get(site, (0, 0)), *after.get(site, (0, 0)))
        for site in before | after
        if before.get(site) != after.get(site)
    }
    captures = record(chance, "old.db", old), record(chance, "new.db", new)
    found = {
        site["function"]: tuple(
            site[key] or 0 for key in ["old_count", "old_bytes", "new_count", "new_bytes"]
        )
        for site in json.loads(audit("diff", "--format", "json", *captures).stdout)["sites"]
    }
    assert found == expected


def test_a_limit_passes_at_the_total_and_fails_one_below(seed):
    chance = random.Random(seed)
    programs = [random_calls(chance) for _ in range(2)]
    record(chance, "audit.db", *programs)
    crossings = done(sum(programs, []), "h2d", "d2h")
    totals = {"--max-bytes": sum(call.size for call in crossings), "--max-copies": len(crossings)}
    for option, total in totals.items():
        audit("gate", option, total)
        audit("gate", option, total - 1, status=1)


def test_a_baseline_fails_just_the_sites_that_grew(seed):
    chance = random.Random(seed)
    old = random_calls(chance)
    new = edited(chance, old)
    ceilings = model_sites(old, BASELINE_KINDS)
    grown = {
        site
        for site, figures in model_sites(new, BASELINE_KINDS).items()
        if any(now > most for now, most in zip(figures, ceilings.get(site, (0, 0)), strict=True))
    }
    audit("gate", record(chance, "old.db", old), "--baseline", "baseline.json", "--update")
    arguments = record(chance, "new.db", new), "--baseline", "baseline.json", "--format", "json"
    checks = json.loads(audit("gate", *arguments, status=int(bool(grown))).stdout)["checks"]
    assert {check["function"] for check in checks if check["status"] == "fail"} == grown
