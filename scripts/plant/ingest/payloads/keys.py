"""What publishers call the fields of a payload. Names are as `name_key` gives them, and the best come first."""

import re


def _words(text: str) -> list[str]:
    return text.split()


# These are nothing but a time. The next may be a measurement, as a cycle's `time` or a temperature `t` is.
TIMES = _words(
    "sourcetimestamp sourcetime eventtime sampletime measuredat measurementtime observedat timestamp timestampms "
    "timestampns timestamputc utctimestamp unixtimestamp ts tsms datetime datetimeutc unixtime epoch epochms tst "
    "zeitstempel"
)
MAYBE_TIMES = _words("time timeutc timems utc t zeit date")
LATER_TIMES = _words("lastseen lastupdate lastupdated updatedat createdat sentat receivedat servertimestamp")
ALL_TIMES = [*TIMES, *MAYBE_TIMES, *LATER_TIMES]
OTHER_TIME = re.compile(r".*(?:time|date|stamp|at|since)")

VALUES = _words("value val reading body v")
TYPED_VALUE = re.compile(r"(?:int|float|double|long|bool|boolean|real|string|numeric|num)value")
QUALITIES = _words("statuscode qualitycode quality opcquality")
VALUE_QUALITIES = _words("q qual qc good isgood valid isvalid status")  # which are one only beside a value
UNITS = _words("unit units uom engunit engunits unitofmeasurement u")

OF_A_READING = {*ALL_TIMES, *QUALITIES, *VALUE_QUALITIES, *UNITS, "v", "id", "uid", "uuid"}

# What tells series apart: in any object, and beside a value
_THINGS = "device|dev|sensor|host|machine|asset|equipment|station|site|meter|node|gateway|plc|inverter|turbine|logger"
_PLACES = "line|room|zone|area|tank|pump|well|cell|channel|probe"
NAMES = re.compile(
    rf"(?:{_THINGS}|location|room|channel|name|serial|sn|deveui|imei|displayname|publisherid|datasetwriter(?:id|name))"
    rf"|(?:{_THINGS}|{_PLACES}|location|serial)(?:id|name|no|nr|number|eui)"
)
VALUE_NAMES = re.compile(
    r"(?:tag|point|datapoint|signal|variable|var|metric|parameter|item|field|measurement|measure|property|register)"
    r"(?:name|id|path)?|key|label|path|address|n|type"
)
WIDEST = _words("site siteid location publisherid")
IDS = _words("id uid uuid")  # of a thing, or of the message
NUMBERED = re.compile(r".*(?:id|no|nr|number)|channel|register|address|serial|sn|imei")
DATA_TYPE = re.compile(
    r"(?i)u?int(?:eger)?\d*|float\d*|double|l?real|d?word|dint|bool(?:ean)?|string|number|long|short"
)
CONDITIONS = _words("ok good bad normal fault error alarm warning failed offline disabled unknown")  # and so no names
STATES = re.compile(r".*(?:state|status|mode|alarm|alert|event|level|step|result|fault|error|trend|direction)")

BOOKKEEPING = re.compile(
    r"(?:msg|message|packet|frame|record)?(?:seq|sequence)(?:no|nr|num|number|id)?"
    r"|(?:msg|message|packet|frame)(?:no|nr|num|number|count|counter|index)|fcnt|fport|qos|retain|nonce|crc|checksum"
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
WRAPPERS = _words("values data d payload fields metrics messages readings measurements tags items telemetry body")
# Those whose time and names are those of the object around them
ABOUT = _words("meta metadata header headers device deviceinfo source")
# An OPC UA message of another type has no readings.
UA_DATA = ("ua-data", "ua-keyframe", "ua-deltaframe")
