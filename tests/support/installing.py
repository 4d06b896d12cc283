"""What every installed copy of audit must be able to do."""

import json
import os
import subprocess

from support import MIB, fake


def run(*command, status=0, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def check_main_job(audit, program, *arguments):
    """Records 3 uploads of 1 MiB dry, gates them, and returns their site."""
    run(audit, "run", "--dry-run", program, *arguments)
    report = json.loads(run(audit, "report", "--format", "json"))
    (site,) = [site for site in report["sites"] if site["kind"] == "h2d"]
    assert (site["count"], site["bytes"]) == (3, 3 * MIB)
    run(audit, "gate", "--max-bytes", "3MiB")
    run(audit, "gate", "--max-bytes", "3MB", status=1)
    assert "4 KiB up" in run(audit, "doctor", "--strict", env=os.environ | fake.environment())
    return site
