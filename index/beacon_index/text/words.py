"""Words and sentences, and how much a word says about which lesson is meant.

A store of three lessons is too small for statistics, so the common words are listed here.
"""

import re
from collections.abc import Iterable

from beacon_index.text.characters import folded, spaced

_WORD = re.compile(r"[^\W_]+")
_SENTENCE_END = re.compile(r"(?<=[.!?。])(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)(?<!\.\.)\s+|\n")
_LEAST_WEIGHT = 0.3
_HASH = re.compile("[a-f]+[0-9][0-9a-f]*")
_EMPTY = frozenset(
    """a about above after again against ahead all already also always am an and another any are
    around as at away back be because been before being below between both but by can cannot could
    d did didn do does doesn doing don down during each either else even ever every few first for
    from further get gets getting go goes going got had has have having he her here his how i if in
    instead into is isn it its just last let lets like ll m many may me might more most much must my
    need needed needs never next no nor not now of off on once one only onto or other our out over
    own per please re s same see shall she should since so some still such sure t than that the
    their them then there these they this those though three through to too two under until up upon
    us use used uses using ve verify very via want wants was we were what when where whether which
    while who whole why will with within without won would yet you your""".split()
)
_COMMON = frozenset(
    """action actual add added adding additional adds agent allow allowed api app application
    apply argument arguments assert assertion assertionerror attribute attributeerror available
    bad base based bin break bug build building builds built call called calling calls case cause
    caused change changed changes changing check checked checking checks class clean client code
    com command commands common complete config configuration connection contain contains copy
    correct create created creates creating current custom data debug default define defined
    delete denied detail details dev different directory done e edit editing empty enable end err
    errno error errors example exception exec execute execution exist existing exists exit exited
    expect expected fail failed failing fails failure failures false fatal feature field file
    files find finish finished fix fixed folder found function functions give given handle
    handler handling help hint home id implement import importerror include index info input
    inside install installed internal invalid issue item js json keep key keyerror known latest
    leave lib line lines list load local look main make makes making message method missing mode
    module modulenotfounderror modules move name named names new nil node none note null number
    object ok old open option options org output package packages page panic parameter part pass
    passed passes path permission plan print prints problem process project property put py
    python raise raised read real reason received recent reference refused remove replace repo
    report repository request required result results return returned returns right root run
    running runs runtime runtimeerror script server service services set sets setting setup show
    shows side simple site small source src stack start started starting state status step steps
    stop string support syntax syntaxerror system take target task test testing tests text thing
    time timed timeout times tmp tool top trace traceback tried true try trying ts turn type
    typeerror types unable undefined unexpected unknown update updated updating user users usr
    valid value valueerror values version warn warning way web work working works write writing
    written wrong
    """.split()
)
_COMMON_WORTH = 0.3
_ALIKE = """
    add create new introduce, remove delete drop clear purge rid, rename move,
    upgrade bump update newest latest, install dependency library package gem crate,
    change edit modify alter rewrite reword, field column attribute property,
    required mandatory, optional nullable, row record, database db, table schema,
    endpoint route handler controller, frontend browser ui, text string wording label copy,
    secret credential password token, config configuration setting configurable,
    environment env, deploy release ship publish rollout, start boot startup launch,
    stop restart teardown shutdown, job task worker background, queue enqueue,
    schedule cron nightly periodic, expire expiry ttl lapse, date time clock day minute hour,
    money price amount fee cost currency, mock stub fake, log logging, image container,
    slow speed fast performance, large big huge million, list page paginate,
    order sequence, lock exclusive, error failure exception, cache caching,
    test spec, e2e playwright cypress selenium, auth login authentication, translate locale i18n
"""


def words(text: str) -> list[str]:
    return _WORD.findall(spaced(folded(text)))


def words_as_spelled(text: str) -> list[str]:
    """With their accents. Stored ids are made of these, so they must not change."""
    return _WORD.findall(spaced(text).lower())


def sentences(text: str) -> list[str]:
    """The end of a line ends a sentence too."""
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]


def worth(word: str) -> float:
    """How distinctive a word is: 0 for "the" or a number, 0.3 for "error", 1 for "alembic"."""
    if word in _EMPTY or is_volatile(word):
        return 0
    return _COMMON_WORTH if word in _COMMON or len(word) == 1 else 1


def weigh(quoted: Iterable[str]) -> float:
    """The total `worth` of quoted words. Here even words such as "the" count a little."""
    return sum(max(worth(word), _LEAST_WEIGHT) for word in quoted)


def alike(word: str) -> set[str]:
    """Other words that programmers use for much the same thing."""
    forms = {word, word.removesuffix("s"), word.removesuffix("ing"), word.removesuffix("ed")}
    groups = (set(group.split()) for group in _ALIKE.split(","))
    return {other for group in groups if group & forms for other in group} - forms


def is_volatile(word: str) -> bool:
    """A count, a time, an address or a hash: different each time that one error happens."""
    return word[0].isdigit() or (len(word) >= 7 and _HASH.fullmatch(word) is not None)
