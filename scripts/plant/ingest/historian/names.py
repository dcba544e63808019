"""What exports call their columns. Names are as `name_key` gives them."""

import re
from collections.abc import Sequence

from scripts.formats.sheets import name_key


def _words(text: str) -> list[str]:
    return text.split()


# A tag's name is unique in its plant. A field's or a sensor's may be so only within a device or a site.
TAG = _words("tag tagname tagpath tagid tagindex nodeid point pointname varname itemid entityid")
FIELD = _words(
    "signal variable sensor channel metric parameter item field series measurename parametername variablename "
    "signalname sensorname channelname metricname source key name id"
)
VALUE = _words("value val varvalue reading measurement samplemeasurement numericvalue result wert messwert state")
# Where a product keeps a column for each type, all of them hold values.
TYPED_VALUE = re.compile(r"(?:int|float|double|long|bool|real|dbl)(?:value|v)|measurevalue(?:double|bigint|boolean)")
UNIT = _words("unit units uom engunits engineeringunits unitofmeasurement unitsofmeasure einheit")
DESCRIPTION = _words("description descriptor")
# Best first. A `status` may also be a signal, such as a pump's.
QUALITY = _words(
    "opcquality dataintegrity quality dataquality qualitycode qual validity good isgood valid isvalid qualitydetail "
    "percentgood opcuastatus uastatus qualität"
)
STATUS = _words("statuscode status qc qcflag flag confidence reliability")
DOUBT = _words("questionable isquestionable")
FAULT = _words("isbad bad invalid isinvalid error iserror")
_QUALITY_WORD = (
    r"(?:(?:opc|data)[\W_]*)?(qualit(?:y|ät|é)|q?status|qual|qc|flag|q|cd)(?:[\W_]*(?:code|flag|id|string|status))?"
)
_QUALITY_LAST = re.compile(rf"(?i)(?:(.*?)(?:[\W_]+|(?-i:(?<=[a-z\d])(?=[A-Z]))))??{_QUALITY_WORD}(?:\W*\d+)?\W*")
_QUALITY_FIRST = re.compile(rf"(?i){_QUALITY_WORD}[\W_]+(.+)")

IDENTIFIER = "id|no|nr|num|number|name|code|key"
_PLACES = _words(
    "entity site station device sensor logger asset location node host plant building zone area series serial"
)
# A column named after one of these may as well hold its state, or its reading.
_MACHINES = _words(
    "meter equipment machine turbine windturbine wtg inverter well room line channel probe cell string tank pump"
)
_THINGS = [*_PLACES, *_MACHINES]
MACHINE = re.compile(rf"(?:{'|'.join(_MACHINES)})s?")
# A column that says which thing a row is of.
THING = re.compile(rf"(?:{'|'.join(_THINGS)})s?(?P<suffix>{IDENTIFIER})?")
NUMBERED_THINGS = _words("site station device logger node")  # whose number no sensor is named after
_ROWS = r"row|record|rec|entry|sample|scan|seq|sequence|index|table|unnamed\d*"
ROW_NUMBER = re.compile(rf"(?:{_ROWS})?(?:id|no|nr|num|number)?")
# As it is spelt, so that `humid` is none.
AN_ID = re.compile(r"(?i:(?:.*[\W_]|row|record|rec|entry)?(?:id|pk|key))|.*[a-z](?:Id|ID)")
_NOTES = "note|comment|remark|annotation|message|description|kommentar|bemerkung|operator|user|marker|trendflag"
NOTES = re.compile(rf"(?:{_NOTES})s?\d*")
# Numbers that describe the logger, and are no readings if they never change. The words are of a column's whole name.
FACTS = re.compile(
    r"(?:(?:gps|site|station|sensor|device|logger|meter|inverter|probe|geo|wmo|stations) )?"
    r"(?:lat|latitude|lon|long|lng|longitude|latitud|longitud|breite|länge|breitengrad|längengrad|latitudine|longitudine|altitude|alt|elevation|elev|easting|northing"
    r"|utm \w+|[xy] coord\w*|纬度|经度|緯度|経度)(?: (?:m|ft|dd|deg|degrees|decimal|[nsewxy]|wgs84|[am]sl))*"
    r"|(?:\w+ )*(?:serial|seriennummer|sn|s n|imei|ean|mpan|id|version|firmware)(?: (?:no|nr|num|number|code))?"
)
STATE_WORDS = _words(
    "on off run running stop stopped open closed true false yes no auto manual idle fault ok "
    "online offline standby ready producing waiting active enabled disabled"
)
_DATE = r"date|datum|fecha|日期|日付|日時|일시|날짜|дата|tarih|päivä|\b(?:data|dato|day|d[ií]a|jour|giorno)\b"
_TIME_OF_DAY = (
    r"time|zeit|heure|tijd|czas|aika|时间|時間|時刻|시간|время|\b(?:hora|ora|tid|tempo|tiempo|temps|saat|čas)\b"
)
DATE, TIME_OF_DAY = (re.compile(words, re.IGNORECASE) for words in (_DATE, _TIME_OF_DAY))
TIME = re.compile(rf"{_DATE}|{_TIME_OF_DAY}|stamp|epoch|clock|horodat|unix|^(?:ts?|dt|utc)$", re.IGNORECASE)
# A clock that says when something else happened than the measuring.
OTHER_TIME = re.compile(
    r"(?i)server|insert|receiv|creat|modif|ingest|upload|arriv|export|peak|max|min(?!ute)|_tm[xn]|end\b|stop"
)
# A line above a block of rows that names their series. Its cells are parted by tabs.
_LABELS = "tag|point|signal|sensor|channel|variable|series|history|name|turbine|device|station|logger"
LABEL = re.compile(
    rf"(?i)^\W*(?:(?:{_LABELS})(?: ?(?:id|name|no\.?))?|[\w/ -]*(?:serial|registration) ?(?:number|no\.?))"
    r"(?:\s*[:=]\s*|\t)(?P<name>[^\t]+)$"
)
# Such a line, or the title of a HOBO's column, that says which device wrote the file.
DEVICE = re.compile(
    r"(?im)(?:^\W*(?:(?:turbine|device|station|logger)(?: ?(?:id|name|no\.?))?|[\w/ -]*serial[ _]?(?:number|no\.?)?)"
    r"(?:\s*[:=]\s*|\t)|LGR S/N: )(?P<name>[^\t\n,)]+)(?:$|[,)])"
)


def is_a_fact(tag: str) -> bool:
    """By the last part of its name."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"\s*[(\[].*", "", tag).replace("S/N", "SN").rpartition("/")[2])
    return bool(FACTS.fullmatch(" ".join(re.findall(r"[^\W_]+", name.lower()))))


def stem(name: str) -> str:
    """What `FT101.Value`, `FT101_Timestamp`, `FT101 (m3/h)` and the start of `FT101.Quality` have in common."""
    return name_key(re.sub(r"(?i)[\W_]+(?:value|val|timestamp|time|ts)$|\s*[(\[].*[)\]]$", "", name))


def as_quality(name: str) -> tuple[str, str]:
    """`Flow.Quality` or `Q_Flow` as the stem of what it is of, and its word for quality. Empty where it has none."""
    if last := _QUALITY_LAST.fullmatch(name):
        return stem(last[1] or ""), last[2].lower()
    first = _QUALITY_FIRST.fullmatch(name)
    return (stem(first[2]), first[1].lower()) if first else ("", "")


def first_named(keys: Sequence[str], wanted: Sequence[str], among: Sequence[int]) -> int | None:
    """The column with the earliest of the wanted names. `keys` has each column's `name_key`."""
    by_key = {keys[index]: index for index in reversed(among)}
    return next((by_key[key] for key in wanted if key in by_key), None)
