"""What a run does to a working folder besides its jobs: take the lock, keep the user's files, and remove leftovers."""

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from snakemake.io import local

from scripts.errors import Refusal
from scripts.units import SECONDS_PER_MINUTE
from scripts.workflow import reasons
from scripts.workflow.folders import WorkingFolder
from scripts.workflow.journal import Journal
from scripts.workflow.leftovers import Leftovers, Products, StaleResults, outdated_note
from scripts.workflow.locks import BuildLock, superseded
from scripts.workflow.pipelines import Pipeline
from scripts.workflow.plan import Plan
from scripts.workflow.rebuilds import provenance
from scripts.workflow.safekeeping import FileKeeper
from scripts.workflow.snakemake_run import GraphJob, SnakemakeRun
from scripts.workflow.summary_lines import Line, PipelineSummary
from scripts.workflow.terminal import short_errors


@dataclass(frozen=True)
class RuleDeclarations:
    """What the rule files tell the build. `products` are as seen from the working folder."""

    plan: Plan
    products: Mapping[Pipeline, Products]
    summaries: Sequence[PipelineSummary]
    run_until_stopped: Collection[str]  # the logs of such rules


@dataclass(frozen=True)
class Files:
    """The outputs of a folder's jobs, as seen from that folder."""

    wanted: frozenset[str] = frozenset()
    to_build: frozenset[str] = frozenset()

    @property
    def current(self) -> frozenset[str]:
        return self.wanted - self.to_build


class FolderBuild:
    """It enters its folder only while no job runs, since a job starts in the folder that Snakemake is in."""

    declared: RuleDeclarations

    def __init__(self, folder: WorkingFolder, run: SnakemakeRun) -> None:
        self._folder, self._run = folder, run
        self._lock, self._keeper = BuildLock(folder.path), FileKeeper(folder.path)
        self._notes: list[str] = []
        self._remarks: list[Line] = []
        self.files, self.removed = Files(), list[StaleResults]()
        self.is_planner = run.is_main_process
        if not self.is_planner and superseded(folder.path):  # a cluster's job, which would first delete its outputs
            sys.exit("tagmill: a later build has begun in this folder, so this job is not run.")

    def wait_for_turn(self, minutes: float) -> None:
        """Before the folder is looked at, since a plan that was made beside another build would be stale."""
        if minutes and self.is_planner:
            self._lock.reserve(minutes * SECONDS_PER_MINUTE)

    @short_errors()
    def begin(self, wildcards: object) -> object:
        """The input function of each pipeline's first rules, which gives them `provenance()`.

        Snakemake cannot plan any job of a pipeline without calling it, so this is where a build takes the lock.
        """
        if self._run.changes_files:
            self._lock.take()
        return local(provenance())  # which a module's `prefix:` leaves alone

    def prepare(self, jobs: Collection[GraphJob], to_run: Collection[GraphJob]) -> None:
        """Before the first job. A target that makes no file, such as `collect`, runs beside a build."""
        self.files = Files(self._outputs(jobs), self._outputs(job for job in jobs if job in to_run))
        if self.files.wanted:
            self._clear_the_way()
        self._lock.end_reservation()

    def prepare_without_jobs(self, jobs: Collection[GraphJob], was_refused: bool) -> None:
        """All is up to date, or the Plan has refused. Either way, input may be gone."""
        self.files = Files(self._outputs(jobs))
        if was_refused or self.files.wanted:
            try:
                self._clear_the_way()
            except (Refusal, OSError) as problem:
                self._notes.append(f"results whose input is gone could not be removed: {problem}")

    def runs_until_stopped(self, job: GraphJob) -> bool:
        return job.log in [Path(log) for log in self.declared.run_until_stopped]

    def before_job(self, job: GraphJob) -> None:
        if job.outputs and not self._run.pretends:
            self._keeper.before_job(self._outputs([job]))

    def after_job(self, job: GraphJob) -> None:
        """One that succeeded. What another leaves of its working files stays marked as unfinished."""
        if job.outputs and not self._run.pretends:
            self._keeper.after_job(self._outputs([job]))
        if job.outputs:
            reasons.remember(job)
        self._take_remarks(job)

    def keep(self, doomed: str) -> None:
        """Before Snakemake deletes an output outside a build."""
        self._lock.take()
        self._keeper.keep([self._folder.own(doomed)])

    def end(self) -> None:
        self._lock.mark_end()

    # What is said at the end

    def conclude(self, targets: Iterable[GraphJob]) -> None:
        """After a run that went well. A target that was up to date says what it said before."""
        if not self._run.pretends:
            with self._folder.entered():
                outdated = outdated_note(self.declared.products, self.files.wanted, self.files.to_build)
            self._notes += filter(None, [outdated])
            for job in targets:
                if job.outputs:
                    self._take_remarks(job)

    def kept_note(self) -> Line | None:
        note = self._keeper.note()
        return note and replace(note, text=self._folder.naming(note.text))

    def notes(self, launched_in: Path) -> list[str]:
        wanted, pretends = self.files.wanted, self._run.pretends
        with self._folder.entered():
            made_again = wanted if pretends else {path for path in wanted if self.removed and Path(path).exists()}
            removals = [each.note(made_again, pretends) for each in self.removed]
            remarks = [line.as_seen_from(launched_in) for line in self._remarks]
        return [self._folder.naming(note) for note in [*self._notes, *filter(None, removals), *remarks]]

    def findings(self, jobs: Collection[GraphJob], launched_in: Path) -> list[str]:
        """Of the outputs that this run has made or found up to date."""
        current = self._outputs(jobs)
        with self._folder.entered():
            return [line for each in self.declared.summaries for line in each.lines(self._folder, current, launched_in)]

    def _clear_the_way(self) -> None:
        plan, products, pretends = self.declared.plan, self.declared.products, self._run.pretends
        self._notes += plan.notes
        self._keeper = FileKeeper(self._folder.path, pretends)
        with self._folder.entered():
            leftovers = Leftovers(plan, products, self.files.current)
            if not self.files.to_build and not leftovers.found:
                return
            if not pretends:
                self._lock.take()  # the Plan may have refused before `begin` was called
            # Jobs sweep the working folders of all that no job made.
            swept = [path for made in products.values() for each in made.working for path in Path(each).glob("*")]
            outlived = [path for each in leftovers.found for path in each.paths]
            self._keeper.keep(
                [*sorted(self.files.to_build), *outlived, *leftovers.retired, *swept], spared=self.files.current
            )
            if not pretends:
                leftovers.remove(building=self.files.wanted)
        self.removed = leftovers.found
        if self.files.to_build and not self._run.is_dry:  # also for `--touch`, which is about to change the dates
            self._keeper.manifest.compact()

    def _take_remarks(self, job: GraphJob) -> None:
        self._remarks += Journal.read(job.log).remarks if job.log else []

    def _outputs(self, jobs: Iterable[GraphJob]) -> frozenset[str]:
        return frozenset(self._folder.own(path) for job in jobs for path in job.outputs)
