"""Run Snakemake's command line in one process, jobs and all, for a fifth of the CPU time of a process for each."""

import multiprocessing
import os
import subprocess
import sys
import tempfile

IS_POSSIBLE = "forkserver" in multiprocessing.get_all_start_methods()


def _snakemake(arguments, environment, output, has_own_scripts):
    from snakemake.cli import main

    os.environ.clear()
    os.environ.update(environment)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), stream.fileno())
    for name in [name for name in sys.modules if has_own_scripts and name.partition(".")[0] == "scripts"]:
        del sys.modules[name]
    main(["--executor", "inprocess", *arguments])


def run(arguments, has_own_scripts, timeout):
    """`has_own_scripts` is for a copy of the workflow."""
    arguments, server = list(map(str, arguments)), multiprocessing.get_context("forkserver")
    server.set_forkserver_preload(["tests.preloaded"])
    with tempfile.NamedTemporaryFile("r") as output:
        process = server.Process(target=_snakemake, args=[arguments, dict(os.environ), output.name, has_own_scripts])
        process.start()
        process.join(timeout)
        process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, output.read())
