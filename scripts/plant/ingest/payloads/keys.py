"""What publishers call the fields of a payload. Names are as `name_key` gives them, and the best come first."""

import re


def _words(text: str) -> list[str]:
    return text.split()


# These are nothing but a time. The next may be a measurement, as a cycle's `time` or a temperature `t` is.
TIMES = _words(
    "sourcetimestamp sourcetime eventtime sampletime measuredat measurementtime observedat timestamp timestampms "
    "timestampns timestamputc utctimestamp unixtimestamp ts tsms datetime datetimeutc unixtime epoch epochms tst "
    "zeitstempel timestamps"
)
MAYBE_TIMES = _words("time times timeutc timems utc t zeit date")
LATER_TIMES = _words("lastseen sentat receivedat servertimestamp")
ALL_TIMES = [*TIMES, *MAYBE_TIMES, *LATER_TIMES]
OTHER_TIME = re.compile(r".*(?:time|date|stamp|at|since|updated?)")  # if it is a date as text
OTHER_STAMP = re.compile(r"(?i).*(?:stamp|[\W_]ts|[\W_]at)")  # on the key as it is spelt; also if it is a count
A_TIME = re.compile(r"[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?|\d{4}-\d\d-\d\d[T ]\d.*")  # as a key

VALUES = _words("value val reading body v")
TYPED_VALUE = re.compile(r"(?:int|float|double|long|bool|boolean|real|string|numeric|num)value")
QUALITIES = _words("statuscode qualitycode quality opcquality")
VALUE_QUALITIES = _words("qual qc good isgood success")  # which are one only beside a value
FLAGS = _words("q valid isvalid")  # which are one if their value looks so
FAULTS = _words("error iserror bad isbad invalid")  # beside a value, true says that it is bad
OF_A_FIELD = re.compile(r"(?i)(.+?)[_.-]?(?:quality|[_.-]qc?|[_.-]valid)")  # as `flow_quality` beside `flow`
UNITS = _words("unit units uom engunit engunits unitofmeasurement u")

OF_A_READING = {*ALL_TIMES, *QUALITIES, *VALUE_QUALITIES, *FLAGS, *FAULTS, *UNITS, "status", "v", "id", "uid", "uuid"}

# What tells series apart: in any object, and beside a value
_THINGS = "device|dev|sensor|host|machine|asset|equipment|station|site|meter|node|gateway|plc|inverter|turbine|logger"
_PLACES = "line|room|zone|area|tank|pump|well|cell|channel|probe"
NAMES = re.compile(
    rf"(?:{_THINGS}|location|room|channel|name|deveui|imei|displayname|publisherid|datasetwriter(?:id|name))"
    rf"|(?:{_THINGS}|{_PLACES}|location|serial)(?:id|name|no|nr|number|eui)"
)
VALUE_NAMES = re.compile(
    r"(?:tag|point|datapoint|signal|variable|var|metric|parameter|item|field|measurement|measure|property|register)"
    r"(?:name|id|path)?|key|label|path|address|n|type"
)
WIDEST = _words("site siteid location publisherid")
IDS = _words("id uid uuid serial sn")  # of a thing, or of the message
COUNTED = _words(
    "slave port alias index ch addr unit line phase zone tank pump cell sensor node station machine"
)  # things
NUMBERED = re.compile(r".*(?:id|no|nr|number)|channel|register|address|imei")
DATA_TYPE = re.compile(
    r"(?i)u?int(?:eger)?\d*|float\d*|double|l?real|d?word|dint|bool(?:ean)?|string|number|long|short"
)
CONDITIONS = _words("ok good bad normal fault error alarm warning failed offline disabled unknown")  # and so no names
STATES = re.compile(r".*(?:state|status|mode|alarm|alert|event|level|step|result|fault|error|trend|direction)")

BOOKKEEPING = re.compile(
    r"(?:msg|message|packet|frame|record)?(?:seq|sequence)(?:no|nr|num|number|id)?"
    r"|(?:msg|message|packet|frame)(?:no|nr|num|number|count|counter|index)|eventno|fcnt|fport|qos|retain|nonce|crc|checksum"
    r"|(?:message|msg|data|value|ua)type|(?:source|server)picoseconds|ishistorical"
)
# These are passed over if they are text.
DESCRIPTIONS = re.compile(
    r"fw|firmware|schema|mac|ip|ipaddress|ssid|bssid|description|desc|message|msg|topic|model|manufacturer|endpointurl"
    r"|applicationuri|writergroupname|datasetwritergroup|(?:temp|pressure|speed)unit"
)
# These two go by the key as it is spelt, so that a `grid` is no id and a `conversion` no version.
AN_ID = re.compile(r"(?:^|.*[\W_])(?i:ids?|uu?id|guid)|.*[a-z\d](?:Id|ID|Ids)")
A_VERSION = re.compile(r"(?:^|.*[\W_]|fw|sw|hw)(?i:version)|.*[a-z\d]Version")

# Objects and lists that only wrap the readings, and add nothing to a tag's name
WRAPPERS = _words(
    "values data d payload fields metrics messages readings measurements tags items telemetry body "
    "entries propertyvalues"
)
# Those whose time and names are those of the object around them
ABOUT = _words("meta metadata header headers device deviceinfo source")
# An OPC UA message of another type has no readings.
UA_DATA = ("ua-data", "ua-keyframe", "ua-deltaframe")
