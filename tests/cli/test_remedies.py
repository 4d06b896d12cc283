"""Calls are named, and advice is worded, in the terms of the framework that made them."""

import re
import textwrap
from pathlib import Path

import pytest
from support import MIB, ROOT, audit
from support.findings import found, rules
from support.spool import DEVICE, HASHED, HOST, Spool

PACKAGES = "/venv/lib/python3.12/site-packages"
TORCH = f"{PACKAGES}/torch/_tensor.py", 9, "item"
MAIN = "/src/main.py", 5, "<module>"


def names(parts):
    return {part["name"]: part["count"] for part in parts}


def installed(path, text):
    file = Path("site-packages", path).absolute()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(textwrap.dedent(text))
    return str(file)


def reads(stack):
    spool = Spool()
    process = spool.process()
    for step in range(20):
        process.launch(at=step * 100_000, device_ns=20_000, stack=[MAIN])
        process.copy("d2h", 4, at=step * 100_000 + 30_000, host_ns=5_000, stack=stack)
    return spool.report()


def finding_for_reads(reads_in_a_step):
    spool = Spool()
    process = spool.process()
    for turn in range(20 * reads_in_a_step):
        if turn % reads_in_a_step == 0:
            process.launch(at=turn * 100_000, device_ns=1_000, stack=[("/src/main.py", 3, "f")])
        process.launch(at=turn * 100_000 + 5_000, device_ns=20_000, stack=[MAIN])
        process.copy("d2h", 4, at=turn * 100_000 + 30_000, host_ns=5_000, stack=[TORCH, MAIN])
    [finding] = found(spool.report(), "scalar-readback")
    return finding


def test_a_read_says_how_often_it_comes_in_a_step():
    assert finding_for_reads(3)["message"].endswith("read 4 B back 3 times on each of 20 steps")


@pytest.mark.parametrize("reads_in_a_step", [15, 16])
def test_many_reads_in_a_step_are_told_to_work_on_whole_tensors(reads_in_a_step):
    assert (".tolist()" in finding_for_reads(reads_in_a_step)["advice"]) == (reads_in_a_step == 16)


def test_a_frameworks_reused_host_memory_is_not_called_a_round_trip():
    spool = Spool()
    process = spool.process()
    noise = [TORCH, ("/src/main.py", 3, "<module>")]
    for step in range(20):
        at, result = step * 10**6, {"address": DEVICE + 2 * MIB, "stack": [TORCH, MAIN]}
        process.copy("h2d", MIB, at=at, content=HASHED, hash=2 * step + 1, stack=noise)
        process.launch(at=at + 300_000, stack=[MAIN])
        process.copy("d2h", MIB, at=at + 600_000, content=HASHED, hash=2 * step + 2, **result)
    [finding] = found(spool.report(), "per-step-copy")
    assert "and one of its size uploaded" in finding["message"]
    assert 'pass device="cuda" where it is made' in finding["advice"]


def test_a_small_upload_on_every_step_of_a_short_run_is_a_finding():
    spool = Spool()
    process = spool.process()
    for step in range(20):
        process.copy("h2d", 100, at=step * 100_000, stack=[TORCH, MAIN])
        process.launch(at=step * 100_000 + 50_000, stack=[MAIN])
    [finding] = found(spool.report(), "tiny-copies")
    assert finding["count"] == 20 and "never change" in finding["advice"]


def test_every_topic_has_a_general_text():
    folder = ROOT / "cli/findings"
    topics = {
        file.stem: set(re.findall(r"^  ([\w/-]+):", file.read_text(), re.MULTILINE))
        for file in (folder / "advice").iterdir()
    }
    code = "".join(file.read_text() for file in folder.rglob("*.c"))
    calls = "".join(re.findall(r"(?:text_for|framework_text)\([^,]*,", code))
    assert set(re.findall(r'"([^"]+)"', calls)).union(*topics.values()) == topics["cuda"]


def test_a_module_is_the_class_around_the_innermost_forward_that_is_not_a_layer():
    layer = installed("torch/nn/modules/linear.py", "class Linear:\n  def forward(x):\n    f(x)\n")
    model = installed(
        "models/moe.py",
        '''\
        class Block(Module):
            def forward(self, x):
                return self.gate(x)
        if new:
            def forward(x):
                return free(x)
        class Gate[T](Module):
            def forward(
                self, x
            ):
                """Scores,
        class by class."""
                return self.score(x)
        ''',
    )
    inner, outer = (layer, 3, "forward"), (model, 3, "forward")
    for stack, module in [
        ([inner, (model, 13, "forward"), outer], "Gate"),
        ([inner, (model, 6, "forward"), outer], "Block"),
        ([inner], "Linear"),
    ]:
        result = reads([*stack, MAIN])
        [site] = [each for each in result["sites"] if each["kind"] == "d2h"]
        assert names(site["modules"]) == names(result["findings"][0]["modules"]) == {module: 20}


def test_a_kernel_is_named_after_the_jitted_function_that_ran_it():
    spool = Spool()
    process = spool.process()
    for number, function in enumerate(["train", "score"] * 3, 1):
        at = number * 1000
        process.range("push", number, f"XlaModule:#hlo_module=jit_{function},program_id=7#", at=at)
        process.launch(f"fusion_of_{function}", at=at + 1)
        process.launch("shared", at=at + 5)
        process.range("end", number, at=at + 9)
    assert {each["name"]: names(each["operators"]) for each in spool.report()["kernels"]} == {
        "fusion_of_train": {"jit(train)": 3},
        "fusion_of_score": {"jit(score)": 3},
        "shared": {},
    }
    assert "jit(train): fusion_of_train" in audit("report", "--by", "kernel").stdout


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("and (torch.isnan(tr_loss_step) or x)", "logging_nan_inf_filter=False"),
        ("if mask.all():", "not your own code"),
    ],
)
def test_a_read_in_a_package_gets_a_setting_and_no_edit(source, words):
    trainer = installed("transformers/trainer.py", source)
    [finding] = found(reads([TORCH, (trainer, 1, "train"), MAIN]), "scalar-readback")
    assert words in finding["advice"] and "torch.where" not in finding["advice"]


def test_a_read_in_generate_leads_to_its_static_cache():
    generate = f"{PACKAGES}/transformers/generation/utils.py", 1, "_sample"
    assert "cache_implementation" in reads([TORCH, generate, MAIN])["findings"][0]["advice"]


def test_only_a_read_under_torch_compile_is_said_to_break_its_graph():
    compiled = f"{PACKAGES}/torch/_dynamo/eval_frame.py", 9, "compile_wrapper"
    step = "/src/main.py", 2, "step"
    assert "breaks its graph" in reads([TORCH, step, compiled, MAIN])["findings"][0]["advice"]
    assert "breaks" not in reads([TORCH, step, MAIN])["findings"][0]["advice"]


def offloaded(trained):
    """Four blocks take turns in one place. Each copy takes 1 ms, and kernels 0.1 ms."""
    spool = Spool()
    process = spool.process()
    for turn in range(40):
        at, content = turn * 2_100_000, 1 + (turn if trained else turn % 4)
        block = {"host": HOST + turn % 4 * MIB, "address": DEVICE, "content": HASHED}
        block |= {"host_ns": 1_000_000, "device_ns": 1_000_000}
        process.copy("h2d", MIB, at=at, hash=content, stack=[("/src/a.py", 1, "f")], **block)
        process.launch(at=at + 1_000_000, device_ns=100_000)
        content += 4 * trained
        at += 1_100_000
        process.copy("d2h", MIB, at=at, hash=content, stack=[("/src/a.py", 3, "f")], **block)
    return spool.report()


def test_offloaded_weights_that_come_back_unchanged_lose_only_their_download():
    result = offloaded(trained=False)
    finding = result["findings"][0]
    assert (finding["rule"], finding["line"], finding["count"]) == ("repeated-download", 3, 40)
    assert finding["saving_ns"] == pytest.approx(40 * 1_000_000, rel=0.05)
    assert not rules(result) & {"per-step-copy", "round-trip"}
    assert "keep it on the device" not in audit("report").stdout


def test_offloaded_weights_that_a_kernel_changes_keep_their_download():
    assert "repeated-download" not in rules(offloaded(trained=True))


def test_an_upload_whose_content_was_not_seen_gets_advice_for_both_cases():
    spool = Spool()
    process = spool.process()
    for step in range(20):
        process.copy("h2d", 4 * MIB, at=step * 10**6, stack=[("/src/wave.cu", 5, "main")])
        process.launch(at=step * 10**6 + 500_000, stack=[("/src/wave.cu", 6, "main")])
    [finding] = found(spool.report(), "per-step-copy")
    assert "If it does not: Upload it once" in finding["advice"]
    assert "hide the copy" in finding["advice"]


def test_copies_of_mixed_sizes_are_described_by_their_mean():
    spool = Spool()
    process = spool.process()
    for step in range(20):
        process.launch(at=step * 10**6, stack=[MAIN])
        for turn, size in enumerate((3 * MIB, MIB), 1):
            process.copy("d2h", size, at=step * 10**6 + turn * 300_000, stack=[TORCH, MAIN])
    [finding] = found(spool.report(), "per-step-copy")
    assert finding["message"].startswith("a tensor of 2 MiB on average is downloaded twice on each")


def test_a_packages_copy_is_changed_through_what_it_is_given():
    spool = Spool()
    process = spool.process()
    stack = [TORCH, (f"{PACKAGES}/pictures/files.py", 7, "save"), MAIN]
    for step in range(20):
        process.launch(at=step * 10**6, stack=[MAIN])
        process.copy("d2h", MIB, at=step * 10**6 + 100_000, stack=stack)
    [finding] = found(spool.report(), "per-step-copy")
    assert "change what you pass it" in finding["advice"]


@pytest.mark.parametrize(("function", "is_optimizers"), [("_multi_tensor_adam", 1), ("step", 0)])
def test_a_closure_that_an_optimizer_calls_is_not_told_to_fuse_it(function, is_optimizers):
    spool = Spool()
    process = spool.process()
    stack = [(f"{PACKAGES}/torch/optim/adam.py", 7, function), MAIN]
    for step in range(200):
        process.launch(at=step * 10_000, device_ns=1_000, host_ns=8_000, stack=stack)
    [finding] = found(spool.report(), "short-launches")
    assert ("fused=True" in finding["advice"]) == is_optimizers
