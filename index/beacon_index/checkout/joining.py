"""Which sites are one repository. The answer follows from the evidence alone, not its order."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from beacon_index.checkout import folders
from beacon_index.checkout.projects import ROOT_MARK

COMMON_WORDS = frozenset(
    """action admin agent api app application asset auth backend base bin build button card cli
    client cmd code common component conf config configuration conftest constant context controller
    core crud css dashboard data database db default demo dep dev development dialog doc docker
    endpoint env error example form frontend global handler header health helper home hook http
    index infra init input integration internal java layout lib log logger logging login main manage
    middleware migration mobile mod model module package page pkg prisma production project provider
    public readme repo repository request resource root route router routing sandbox schema script
    seed server service session setting setup shared site source spec src static store style
    template temp test tmp tool type ui unit url user util validation view web website work worker
    workspace www""".split()
)
"""Any repository may have folders and files with these names, and they may be its own name."""


@dataclass(eq=False)
class Site:
    """A folder, with the remote that it had. Either may be unknown."""

    folder: str
    remote: str
    ids: dict[str, int] = field(default_factory=dict)
    """The ids that it would go by on its own, each with when it was first used."""
    marks: set[str] = field(default_factory=set)
    """Those of its checkout, if it was found on this machine."""
    has_sessions: bool = False
    in_repository: bool = False
    mentioned_by: list["Site"] = field(default_factory=list)
    """The sites in which git gave this one as their worktree or their origin."""

    @cached_property
    def names(self) -> set[str]:
        return {_squeezed(folders.last_name(one)) for one in (self.folder, self.remote)} - {""}


class Shared(NamedTuple):
    commits: int = 0
    files: int = 0


class Choices(NamedTuple):
    merges: Sequence[tuple[str, str]] = ()
    """A project's id, and that of the project that it was merged into."""
    splits: Collection[str] = ()
    """Remotes and folders."""


class Joined(NamedTuple):
    id: str
    ids: set[str]
    sites: list[Site]


def join(
    sites: Iterable[Site],
    shared: Mapping[tuple[Site, Site], Shared],
    choices: Choices,
    remembered: Iterable[tuple[str, str]] = (),
) -> list[Joined]:
    """`remembered` are ids that were joined on the evidence of sessions that have since gone."""
    groups = _Groups(sorted(sites, key=_order), choices.splits)
    groups.join_on_evidence(shared)
    owners = groups.owners()
    for pair in (*remembered, *choices.merges):
        if all(name in owners for name in pair):
            one, other = (owners[name] for name in pair)
            groups.unite(one, other, by_user=pair in choices.merges)
    ids: defaultdict[Site, set[str]] = defaultdict(set)
    for name, site in groups.owners().items():
        ids[groups.of(site)[0]].add(name)
    merged = {name for name, _ in choices.merges}
    targets = {target for _, target in choices.merges} - merged
    return [
        Joined(_best_id(group, ids[group[0]], targets), ids[group[0]], group)
        for group in groups.all()
    ]


def is_common(word: str) -> bool:
    return len(word) < 3 or word in COMMON_WORDS or word.removesuffix("s") in COMMON_WORDS


class _Groups:
    def __init__(self, sites: list[Site], splits: Collection[str]) -> None:
        self._sites = sites
        self._group = {site: [site] for site in sites}
        self._at: defaultdict[str, list[Site]] = defaultdict(list)
        for site in sites:
            if site.folder:
                self._at[site.folder].append(site)
        self._side = {site: self._split_as(site, splits) for site in sites}
        self._mixed: set[Site] = set()

    def of(self, site: Site) -> list[Site]:
        return self._group[site]

    def all(self) -> list[list[Site]]:
        return [group for site, group in self._group.items() if group[0] is site]

    def unite(self, one: Site, other: Site, *, by_user: bool = False) -> None:
        larger, smaller = sorted((self.of(one), self.of(other)), key=len, reverse=True)
        if larger is not smaller and (by_user or self._side[one] == self._side[other]):
            larger += smaller
            self._group |= dict.fromkeys(smaller, larger)

    def join_on_evidence(self, shared: Mapping[tuple[Site, Site], Shared]) -> None:
        """The surest evidence comes first, since it decides what weaker evidence may join."""
        self._join_identical()
        index = {site: number for number, site in enumerate(self._sites)}
        pairs = sorted(
            shared, key=lambda p: (shared[p], sorted(map(index.__getitem__, p))), reverse=True
        )
        self._join_alike({p: shared[p] for p in pairs if p[0].remote and p[1].remote})
        for here in self._at.values():
            for one, other in combinations([site for site in here if site.remote], 2):
                if _was_renamed(one, other):
                    self._unite_unless_unrelated(one, other)
        # Where two repositories took turns in a folder, sessions with no remote may be of either.
        for here in self._at.values():
            if not self._only(site for site in here if site.remote) and len(here) > 2:
                self._mixed |= {site for site in here if not site.remote}
            elif len(here) > 1 and not here[0].remote:
                self._unite_unless_unrelated(here[0], here[1])
        self._join_alike({p: shared[p] for p in pairs if self._mixed.isdisjoint(p)})
        self._join_by_path()
        for site in sorted(self._mixed, key=_order):
            neighbours = (p for p in pairs if site in p and p[0].folder == p[1].folder)
            if not folders.is_anybodys(site.folder) and (closest := next(neighbours, None)):
                self.unite(*closest)

    def owners(self) -> dict[str, Site]:
        """Each id that stands for one group, with a site of that group."""
        claims: defaultdict[str, list[Site]] = defaultdict(list)
        for site in self._sites:
            spare = site.folder if self._side[site] == site.folder else ""
            for name in {*site.ids, site.remote, spare} - {""}:
                claims[name].append(site)
        owners = {}
        for name, sites in claims.items():
            if folders.is_path(name):
                first = [site for site in sites if not site.remote]
            else:
                first = [site for site in sites if self._side[site] in ("", name)]
            if owner := self._only(first or sites):
                owners[name] = owner
        return owners

    def _split_as(self, site: Site, splits: Collection[str]) -> str:
        remotes = {one.remote for one in self._at.get(site.folder, ())} - {""}
        remote = site.remote or (min(remotes) if len(remotes) == 1 else "")
        return next((name for name in (site.folder, remote) if name in splits), "")

    def _join_identical(self) -> None:
        """One remote, one checkout, or one first commit under one name."""
        first: dict[tuple[str, str], Site] = {}
        for site in self._sites:
            signs = {site.remote} - {""}
            for mark in site.marks:
                is_root = mark.startswith(ROOT_MARK)
                # A project that began as a clone of a template has the template's first commit.
                signs |= {f"{mark} {name}" for name in site.names} if is_root else {mark}
            for sign in signs:
                self.unite(first.setdefault((sign, self._side[site]), site), site)

    def _join_alike(self, shared: Mapping[tuple[Site, Site], Shared]) -> None:
        for (one, other), (commits, _) in shared.items():
            if (
                commits
                and self.of(one) is not self.of(other)
                and commits >= _commits_needed(one, other)
            ):
                self._unite_unless_unrelated(one, other)
        for (one, other), (_, files) in shared.items():
            if (
                files > 1
                and self.of(one) is not self.of(other)
                and files >= _files_needed(one, other)
            ):
                self._unite_on_a_hint(one, other)

    def _join_by_path(self) -> None:
        sites = [site for site in self._sites if site not in self._mixed]
        named: defaultdict[str, list[Site]] = defaultdict(list)
        for site in sites:
            for name in site.names:
                named[name].append(site)
        for site in sites:
            witnesses = [one for one in site.mentioned_by if one not in self._mixed]
            if witness := self._only(one for one in witnesses if self.of(one) is not self.of(site)):
                is_origin = site.remote and witness.remote
                (self._unite_unless_unrelated if is_origin else self._unite_on_a_hint)(
                    site, witness
                )
            if folders.is_path(site.remote):
                source = self._only(self._at.get(folders.folder_key(site.remote), ()))
                self._unite_unless_unrelated(site, source or site)
        for site in sites:
            if site.folder and not (site.remote or site.marks):
                namesakes = named[_squeezed(folders.last_name(site.folder))]
                likely = self._only(one for one in namesakes if _path_points_to(site.folder, one))
                self._unite_on_a_hint(site, likely or self._repository_around(site) or site)

    def _repository_around(self, site: Site) -> Site | None:
        """A home folder may be a repository of settings, with all the projects beneath it."""
        for parent in folders.with_parents(site.folder)[1:]:
            if parent in (folders.home_of(parent), "/") or folders.is_pool(site.folder):
                break
            if any(one.in_repository for one in self._at.get(parent, ())):
                return self._only(self._at[parent])
        return None

    def _unite_unless_unrelated(self, one: Site, other: Site) -> None:
        if self.of(one) is self.of(other):
            return
        ours, theirs = (
            {mark for site in self.of(end) for mark in site.marks if mark.startswith(ROOT_MARK)}
            for end in (one, other)
        )
        if ours & theirs or not (ours and theirs):
            self.unite(one, other)

    def _unite_on_a_hint(self, one: Site, other: Site) -> None:
        """A hint joins two remotes only if they look like one that has moved."""
        if self.of(one) is self.of(other):
            return
        ours, theirs = ({site.remote for site in self.of(end)} - {""} for end in (one, other))
        if not (ours and theirs) or any(_has_moved(a, b) for a in ours for b in theirs):
            self._unite_unless_unrelated(one, other)

    def _only(self, sites: Iterable[Site]) -> Site | None:
        """One of them, if all are in one group."""
        found = list(sites)
        return found[0] if len({self.of(site)[0] for site in found}) == 1 else None


def _commits_needed(one: Site, other: Site) -> float:
    has_remotes = bool(one.remote and other.remote)
    if one.names & other.names:
        return 2 if has_remotes else 1
    if has_remotes and _owner(one.remote) != _owner(other.remote):
        return float("inf")
    return 2 if _are_near(one, other) else 3


def _files_needed(one: Site, other: Site) -> float:
    if names := one.names & other.names:
        return 3 if all(map(is_common, names)) or (one.remote and other.remote) else 2
    return 3 if _are_near(one, other) else float("inf")


def _are_near(one: Site, other: Site) -> bool:
    """By name: `shop` and `shop-fix`, `shop-2` and `shop-3`, or `shop` and someone's `shop/web`."""
    if _owner(one.folder) in other.names or _owner(other.folder) in one.names:
        return True
    first, second = (re.split(r"[\W_\d]", folders.last_name(s.folder))[0] for s in (one, other))
    return len(first) > 2 and first.lower() == second.lower()


def _was_renamed(one: Site, other: Site) -> bool:
    """For two remotes of one folder. A rename keeps the owner, and a transfer keeps the name."""
    if _has_moved(one.remote, other.remote):
        return True
    if folders.is_anybodys(one.folder) or is_common(folders.last_name(one.folder)):
        return False
    return _owner(one.remote) == _owner(other.remote)


def _has_moved(remote: str, other: str) -> bool:
    name, other_name = (_squeezed(folders.last_name(one)) for one in (remote, other))
    return name == other_name and (not is_common(name) or _owner(remote) == _owner(other))


def _path_points_to(folder: str, site: Site) -> bool:
    """For a namesake: `…/acme/shop` is a clone of acme's, and a pool is of its user's clone."""
    if folders.is_pool(folder):
        is_theirs = site.folder.startswith(f"{folders.pool_owner(folder)}/")
        return is_theirs and not folders.is_pool(site.folder)
    return (
        bool(site.remote)
        and _owner(folder) == _owner(site.remote)
        and not is_common(_owner(folder))
    )


def _best_id(group: list[Site], ids: set[str], targets: set[str]) -> str:
    """The remote or path that a checkout here has now; else the usual remote; else the first path.

    A remote that only git's output gave comes last, since a transcript can say anything.
    """

    prefixes = tuple(site.folder + end for site in group if site.folder for end in "/-")

    def rank(name: str) -> tuple[object, ...]:
        users = [site for site in group if name in site.ids and site.has_sessions]
        since = min((site.ids[name] for site in users), default=0)
        is_here, is_path = any(site.marks for site in users), folders.is_path(name)
        # Neither a worktree nor a subfolder has the repository's name.
        path = folders.spelled(name)
        is_side = is_path and (folders.folder_key(name) != path or path.startswith(prefixes))
        age = (-len(users) * (not is_here), -since) if is_here or not is_path else (0, since)
        return name not in targets, not users, is_path, not is_here, is_side, age, name

    if len(ids) == 1:
        return min(ids)
    return min(ids, key=rank, default=" ".join(min(map(_order, group))))


def _owner(remote: str) -> str:
    return _squeezed(folders.last_name(remote.rpartition("/")[0]))


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower().removesuffix(".git"))


def _order(site: Site) -> tuple[str, str]:
    return site.folder, site.remote
