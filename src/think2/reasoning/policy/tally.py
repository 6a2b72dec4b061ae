"""Count the evidence: which answer leads, and how firmly."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from think2.errors import UsageError
from think2.reasoning.policy.types import MONITOR, USUAL_WEIGHTS, Delivery, Policy, Rung, RungStats
from think2.reasoning.records.evidence import Evidence, MonitorResult

# Votes closer than this are a tie, whatever the order in which they were summed.
_TIE = 1e-9
_LARGEST_SCORE = 8
_CLEAR_LEAD = 1.5


def _clip(value: float, bound: float) -> float:
    return bound if value > bound else -bound if value < -bound else value


def flaws(evidence: Evidence, stats: RungStats) -> dict[str, float]:
    """The features of one attempt. Zero means typical or unknown."""
    length = logprob = 0.0
    if stats.median_tokens and evidence.tokens:
        length = _clip(math.log(evidence.tokens / stats.median_tokens), 2.5)
    if stats.median_logprob is not None and evidence.logprob is not None and math.isfinite(evidence.logprob):
        logprob = _clip((evidence.logprob - stats.median_logprob) / stats.logprob_spread, 3)
    return {"length": length, "logprob": logprob, "cut_off": evidence.cut_off}


def scores(results: Mapping[str, MonitorResult]) -> dict[str, float]:
    return {MONITOR + name: _clip(result.score, _LARGEST_SCORE) for name, result in results.items()}


def weigh(policy: Policy, model: str, signals: Mapping[str, float], results: Mapping[str, MonitorResult]) -> float:
    """Apply one of the policy's linear models, `vote`, `worth` or `confidence`, to signals and monitors' scores."""
    weights: dict[str, float] = getattr(policy.weights, model)
    total = sum(weight * signals.get(name, 0.0) for name, weight in weights.items())
    if results:
        total += sum(weights.get(name, USUAL_WEIGHTS[model]) * score for name, score in scores(results).items())
    return total


@dataclass(slots=True)
class Vote:
    """An independent attempt, or the repair that took its place."""

    index: int
    evidence: Evidence
    rung: Rung
    strength: float
    weight: float
    flaws: dict[str, float]
    results: Mapping[str, MonitorResult]
    """This attempt's results, plus faults that other monitors found in other attempts with the same answer."""
    tier: int
    """1 if proved, -1 if refuted, otherwise 0. A higher tier beats any number of votes."""
    faulty: bool
    """Whether a monitor doubts it, if only on a suspicion."""
    supported: bool

    @property
    def is_broken(self) -> bool:
        """Whether it has a confirmed fault, or no answer."""
        return self.evidence.answer is None or any(result.faults for result in self.results.values())

    @property
    def soundness(self) -> tuple[bool, int, bool, bool, bool]:
        """Orders attempts by their checks alone."""
        return self.evidence.answer is not None, self.tier, not self.evidence.cut_off, not self.faulty, self.supported


@dataclass(slots=True)
class AnswerGroup:
    """The votes for one answer."""

    best: Vote
    size: int = 0
    witnesses: int = 0
    """The number of votes that failed no check."""
    broken: int = 0
    """The number of votes with a confirmed fault of their own."""
    programs: int = 0
    mass: float = 0
    length: float = 0
    logprob: float = 0
    strength: float = 0
    models: set[str] = field(default_factory=set)
    methods: set[bool] = field(default_factory=set)
    """How those votes were reached: `True` for a program, `False` for prose."""

    def is_of(self, vote: Vote) -> bool:
        return self.best.evidence.answer == vote.evidence.answer


class Tally:
    """The votes so far. Attempts are added one by one, so that fitting can read every step of a run in linear time."""

    def __init__(self, policy: Policy, attempts: Iterable[Evidence] = (), delivery: Delivery = "any") -> None:
        self.policy = policy
        self.delivery = delivery
        self.rungs = {rung.name: rung for rung in policy.ladder}
        self.attempts: list[Evidence] = []
        self.samples = dict.fromkeys(self.rungs, 0)
        """Independent attempts by rung."""
        self.votes: dict[int, Vote] = {}
        """By the index of the independent attempt."""
        self.rewrite: Vote | None = None
        """The reply that was rewritten from the working of an evidence-only attempt."""
        self.unrepaired: list[int] = []
        self.groups: dict[str, AnswerGroup] = {}
        self._faults: dict[str | None, dict[str, MonitorResult]] = {}
        """Confirmed faults, by answer and monitor. They also apply to other attempts with the same answer."""
        self._roots: list[int] = []
        self._mass = self._length = 0.0
        for evidence in attempts:
            self.add(evidence)

    def add(self, evidence: Evidence) -> None:
        index = len(self.attempts)
        if evidence.rung not in self.rungs:
            raise UsageError(f"The rung {evidence.rung!r} is not on this policy's ladder ({', '.join(self.rungs)}).")
        if evidence.repairs is not None and evidence.repairs >= index:
            raise UsageError(f"Attempt {index} repairs attempt {evidence.repairs}, which does not come before it.")
        self.attempts.append(evidence)
        root = index if evidence.repairs is None else self._roots[evidence.repairs]
        self._roots.append(root)
        if evidence.saw_witness:
            self.rewrite = self._vote(index)
            return
        is_program = self.rungs[evidence.rung].is_program
        if faults := {name: result for name, result in evidence.monitors.items() if result.faults}:
            self._faults.setdefault(evidence.answer, {}).update(faults)
        vote = self._vote(index)
        if evidence.repairs is None:
            self.samples[evidence.rung] += 1
            if is_program and evidence.answer is None:
                return  # a program that cannot run is no evidence
            self.votes[index] = vote
            self._count(vote)
            if faults and not (is_program or evidence.witness) and self.delivery != "draft":
                self.unrepaired.append(index)
        else:
            if root in self.unrepaired:
                self.unrepaired.remove(root)
            # A repair is not independent, so it shares the original's vote and takes it only if it checks better.
            if vote.soundness > self.votes[root].soundness or self._trades_fault_for_suspicion(vote, root):
                self.votes[root] = vote
        if faults or evidence.repairs is not None:
            self._recount()

    def _trades_fault_for_suspicion(self, repair: Vote, root: int) -> bool:
        faulty = self.votes[root]
        return faulty.is_broken and faulty.tier <= repair.tier and not (repair.is_broken or repair.evidence.cut_off)

    def _vote(self, index: int) -> Vote:
        evidence = self.attempts[index]
        stats = self.policy.habits[evidence.rung]
        results: Mapping[str, MonitorResult] = evidence.monitors
        if evidence.answer is not None and evidence.answer in self._faults:
            results = {**self._faults[evidence.answer], **results}
        verdicts = {result.verdict for result in results.values()}
        found = flaws(evidence, stats)
        weight = stats.vote * math.exp(_clip(weigh(self.policy, "vote", found, results), 6))
        tier = -1 if "refutes" in verdicts else "proves" in verdicts
        faulty, supported = tier < 0 or "doubts" in verdicts, "supports" in verdicts
        rung = self.rungs[evidence.rung]
        return Vote(index, evidence, rung, stats.vote, weight, found, results, tier, faulty, supported)

    def _recount(self) -> None:
        self.votes = {root: self._vote(vote.index) for root, vote in self.votes.items()}
        self.groups.clear()
        self._mass = self._length = 0.0
        for vote in self.votes.values():
            self._count(vote)

    def _count(self, vote: Vote) -> None:
        self._mass += vote.weight
        self._length += vote.flaws["length"]
        answer = vote.evidence.answer
        if answer is None:
            return
        group = self.groups.get(answer)
        if group is None:
            group = self.groups[answer] = AnswerGroup(vote)
        elif (vote.soundness, not vote.rung.is_program) > (group.best.soundness, not group.best.rung.is_program):
            group.best = vote
        group.size += 1
        group.broken += vote.evidence.faulty
        group.programs += vote.rung.is_program
        group.mass += vote.weight
        group.length += vote.flaws["length"]
        group.logprob += vote.flaws["logprob"]
        group.strength = max(group.strength, vote.strength)
        group.models.add(vote.rung.model)
        if not vote.faulty:
            group.witnesses += 1
            group.methods.add(vote.rung.is_program)

    def standings(self) -> tuple[AnswerGroup | None, float]:
        """The leading answer, and the weight of the votes for its nearest rival. Ties go to the earlier answer.

        Without a profile, an answer that was reached only through confirmed faults loses to any other of its tier.
        """
        leader, top, rival = None, (-2, False), 0.0
        for group in self.groups.values():
            tier = group.best.tier, self.policy.fitted or group.broken < group.size
            if leader is None or tier > top:
                leader, top, rival = group, tier, 0.0
            elif tier == top and group.mass > leader.mass + _TIE:
                leader, rival = group, leader.mass
            elif tier == top and group.mass > rival:
                rival = group.mass
        return leader, rival

    def leads_clearly(self, leader: AnswerGroup, rival: float) -> bool:
        """True for a majority with 1.5 times the nearest rival's weight, or a third of the answers with twice it."""
        share = leader.size / sum(group.size for group in self.groups.values())
        if leader.witnesses > 1 and (share > 0.5 or (share == 0.5 and len(leader.models) > 1)):
            return leader.mass >= _CLEAR_LEAD * rival
        return leader.witnesses > 2 and share >= 1 / 3 and leader.mass >= 2 * rival

    @property
    def first_reply(self) -> Vote | None:
        """The first attempt that can be returned to the caller, or the repair that replaced it."""
        return next((vote for vote in self.votes.values() if not vote.evidence.witness), None)

    def winner_over_reply(self) -> AnswerGroup | None:
        """The leading answer if it should replace the first reply, which is broken, refuted or clearly outvoted."""
        (leader, _), first = self.standings(), self.first_reply
        if leader is None or first is None or self.delivery != "reply":
            return None
        if first.evidence.faulty or first.evidence.answer is None:
            return leader if leader.best.soundness > first.soundness else None
        if leader.best.evidence.answer == first.evidence.answer or leader.best.faulty:
            return None
        # A single vote wins only if it comes from a stronger rung, such as a larger model. One program never does.
        is_credible = leader.witnesses > 1 or (leader.strength > first.strength and leader.methods == {False})
        outvotes = is_credible and leader.mass >= _CLEAR_LEAD * self.groups[first.evidence.answer].mass
        return leader if leader.best.tier > first.tier or outvotes else None

    def reply_for(self, group: AnswerGroup) -> Vote | None:
        """A whole reply with no confirmed fault that gives this answer."""
        votes = [*self.votes.values(), *filter(None, [self.rewrite])]
        giving = (vote for vote in votes if vote.evidence.answer == group.best.evidence.answer)
        sound = (vote for vote in giving if not (vote.evidence.witness or vote.is_broken or vote.evidence.cut_off))
        return max(sound, key=lambda vote: vote.soundness, default=None)

    def delivered(self) -> tuple[AnswerGroup | None, float]:
        """As `standings`, for the answer that the caller gets. The group's `best` is the attempt to give them."""
        if self.delivery == "any":
            return self.standings()
        winner = self.winner_over_reply()
        vote = (self.reply_for(winner) if winner else None) or self.first_reply
        group = self.groups.get(vote.evidence.answer or "") if vote else None
        rival = max((other.mass for other in self.groups.values() if other is not group), default=0.0)
        return replace(group, best=vote) if group and vote else None, rival

    @property
    def length(self) -> float:
        """The mean log ratio of this question's attempt lengths to their rung's median."""
        return self._length / len(self.votes) if self.votes else 0.0

    def signals(self, leader: AnswerGroup, rival: float, upcoming: Rung | None = None) -> dict[str, float]:
        """The features of the leading answer. The last two describe what is left to try, and affect only stopping."""
        best, stats = leader.best, self.policy.habits
        untried = [stats[name].vote for name, count in self.samples.items() if not count]
        # Agreement on a refuted answer says nothing.
        counts = best.tier >= 0
        return {
            "base": 1.0,
            "margin": counts * (leader.mass - rival) / math.sqrt(leader.mass + rival),
            "odds": counts * math.log((leader.mass + 0.5) / (rival + 0.5)),
            "share": counts * leader.mass / self._mass,
            "votes": math.log(len(self.votes)),
            "alone": counts and leader.size == 1,
            "length": self.length,
            "leader_length": leader.length / leader.size,
            "models": len(leader.models) > 1,
            "methods": len(leader.methods) > 1,
            "strength": math.log(leader.strength),
            "passed": best.tier > 0,
            "failed": not counts,
            "supported": best.supported and not best.faulty,
            "cut_off": best.flaws["cut_off"],
            "logprob": leader.logprob / leader.size,
            "climb": upcoming is not None and not self.samples[upcoming.name],
            "headroom": max(0.0, math.log(max(untried) / leader.strength)) if untried else 0.0,
        }
