# What cannot be told from a product's columns alone. The first entry that fits a file is used. Each has a folder
# of the same name under tests/plant/products/, with an export and the readings that it must give.
#
# All but header_row and good_quality are regular expressions. A tab stands between two cells.
#   known_by      somewhere in the lines down to its header
#   header_row    the row of its column names, counted from 0
#   bookkeeping   the columns, or the series of a long export, that are no tags
#   keys          the columns that tell series apart
#   good_quality  its good codes
#   prefix        finds in its preamble what the whole file is of

campbell-toa5:
  known_by: '^TOA5\t'
  header_row: 1
  bookkeeping: RECORD
dwd:
  known_by: 'STATIONS_ID\tMESS_DATUM'
  bookkeeping: 'QN(?:_\d+)?|eor'
greenbyte:
  known_by: exported by Greenbyte
  prefix: '(?m)^# (?:Turbine|Device): ([^\t\n]+)'
hobo:
  known_by: 'LGR S/N|^Plot Title'
  bookkeeping: '(?:Coupler \w+|Host Connected|Stopped|Started|End Of File|Button \w+|\w+ Batt\w*)(?: \(.*)?'
influxdb:
  known_by: '\t_time\t.*_value|\t_value\t.*_time'
  bookkeeping: result|table|_start|_stop
  keys: '(?!_time$|_value$).+'
usgs:
  known_by: 'agency_cd\tsite_no'
  bookkeeping: agency_cd
  good_quality: [A, P]
wincc:
  known_by: 'VarName\tTimeString'
  bookkeeping: 'Time_ms|\$RT_\w+\$'
