"""How people spell units of time and small numbers. Durations and English schedules share these."""

SECOND = 1
MINUTE = 60
HOUR = 3600
DAY = 86400
WEEK = 7 * DAY

_SPELLINGS = {
    SECOND: "s sec secs second seconds",
    MINUTE: "m min mins minute minutes",
    HOUR: "h hr hrs hour hours",
    DAY: "d day days",
    WEEK: "wk wks week weeks",
}
SECONDS_IN = {word: size for size, words in _SPELLINGS.items() for word in words.split()}
"""The length of each unit, by any of its spellings."""

_UP_TO_NINETEEN = """zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = {
    **{word: number for number, word in enumerate(_UP_TO_NINETEEN.split())},
    **{word: 10 * tens for tens, word in enumerate(_TENS.split(), start=2)},
}
"""The numbers that are one word."""


def divides_evenly(seconds: int) -> bool:
    """Return whether one cron step has this gap: it divides its minute, its hour or its day.

    >>> divides_evenly(15 * MINUTE), divides_evenly(90 * MINUTE)
    (True, False)
    """
    units = ((SECOND, MINUTE), (MINUTE, HOUR), (HOUR, DAY))
    return any(seconds % unit == 0 and whole % seconds == 0 for unit, whole in units)
