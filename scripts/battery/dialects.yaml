# How each vendor's exports name things. A file belongs to the vendor whose columns it matches best.
#
# columns     field: the vendor's names for it, best first. Case, spaces and punctuation don't count, and a unit after
#             a name, as in `Current (mA)` or `I/mA`, is read. `name=unit` is a name that implies its unit.
# least       how many fields must match
# dates       the order of day and month where the file cannot settle it
# start       a pattern for the start time in the lines above the header
# channel     a pattern for the channel there
# derived     a pattern for other columns that are bookkeeping or arithmetic, and so not auxiliary channels
#
# The fields are listed in fields.py.

Arbin:
  least: 5
  dates: MDY
  columns:
    record: [Data Point]
    time: [Test Time]
    step_time: [Step Time]
    wall: [Date Time]
    cycle: [Cycle Index, Cycle ID]
    step_id: [Step Index, Step ID]
    voltage: [Voltage]
    current: [Current]
    charge_capacity: [Charge Capacity]
    discharge_capacity: [Discharge Capacity]
    charge_energy: [Charge Energy]
    discharge_energy: [Discharge Energy]
  derived: '^(tc_counter|power|capacity|mah/g|d[vq]/d|is_fc|test_id)|dt/dt'

Maccor:
  least: 5
  dates: MDY
  start: '(?:Date of Test|Started):?\s+(\d\S+ \d+:\d+:\d+(?: [AP]M)?)'
  channel: 'Channel:\s+(\d+)'
  columns:
    record: [Rec]
    time: [Test Time, Test]
    step_time: [Step Time, Step=s]
    wall: [DPt Time]
    cycle: [Cycle C, Cyc, Cycle, Cycle P]
    step_id: [Step]
    state: [State, Md, Mode]
    voltage: [Volts=V, mVolts=mV, Voltage]
    current: [Amps=A, mAmps=mA, Current]
    capacity: [Amp-hr=Ah, mAmp-hr=mAh, Cap, Capacity]
    energy: [Watt-hr=Wh, mWatt-hr=mWh, Ener, Energy]
  derived: '^(es|range|cycle p)$|^(loop|var|flag|wf |power|unnamed)'

Neware:
  least: 5
  dates: MDY
  columns:
    record: [DataPoint, Record ID, Record Index, Record Number, index]
    time: [Total Time, Cumulative Time, total_time_s=s]
    step_time: [Time, Relative Time, Time in Step, step_time_s=s]
    wall: [Date, Realtime, Absolute Time, unix_time_s]
    cycle: [Cycle Index, Cycle ID, Cycle, cycle_count]
    step_id: [Step Index, Step ID, Step]
    state: [Step Type, Step Name, Status, State]
    voltage: [Voltage, Vol, voltage_V=V]
    current: [Current, Cur, current_mA=mA]
    charge_capacity: [Chg. Cap., Charge Capacity]
    discharge_capacity: [DChg. Cap., Discharge Capacity]
    capacity: [Capacity, Cap]
    net_capacity: [capacity_mAh=mAh]
    charge_energy: [Chg. Energy, Charge Energy]
    discharge_energy: [DChg. Energy, Discharge Energy]
    energy: [Energy]
    net_energy: [energy_mWh=mWh]
  derived: 'spec\.|density|^(power|dq|step.(count|number)|cmp|jump)'

BioLogic:
  least: 3
  dates: MDY
  start: 'Acquisition started on\s*:\s*(\S+ \S+)'
  channel: 'Run on channel\s*:\s*(\w+)'
  columns:
    time: [time]
    step_time: [step time]
    cycle: [cycle number]
    step_id: [Ns]
    voltage: [Ecell, Ewe, Ewe-Ece]
    current: [I]
    power: [P, Pwe]
    charge_capacity: [Q charge]
    discharge_capacity: [Q discharge]
    net_capacity: [(Q-Qo), Q charge/discharge]
    charge_energy: [Energy charge, Energy we charge]
    discharge_energy: [Energy discharge, Energy we discharge]
  derived: '^(flags|mode|ox/red|error|control|ns changes|counter|i range|dq|half cycle|capacit|efficiency|\|?energy|q |x$|r/)'

BaSyTec:
  least: 5
  dates: DMY
  start: 'Start of Test:\s*(\S+ \S+)'
  channel: 'Testchannel:\s*(\d+ \w+)'
  columns:
    record: [DataSet]
    time: [Time]
    step_time: [t-Step]
    wall: [DateTime]
    cycle: [Cyc-Count]
    step_id: [Line]
    state: [Command]
    voltage: [U]
    current: [I]
    net_capacity: [Ah=Ah]
    net_energy: [Wh=Wh]
  derived: '^(t-|p\[|ah|wh|level|count|state)'

Novonix:
  least: 5
  dates: MDY
  channel: 'Channel:\s*(\w+)'
  columns:
    time: [Run Time]
    step_time: [Step Time]
    wall: [Date and Time]
    cycle: [Cycle Number]
    step_id: [Step Number, Step Type]
    voltage: [Potential]
    current: [Current]
    net_capacity: [Capacity]
    net_energy: [Energy]
  derived: '^(step |d[vi]dt|power)'

BDF:
  least: 3
  dates: YMD
  columns:
    record: [Record Index]
    time: [Test Time, test_time_second=s, test_time_millisecond=ms]
    step_time: [Step Time, step_time_second=s]
    wall: [Unix Time, unix_time_second]
    cycle: [Cycle Count]
    step_id: [Step ID, Step Index]
    step_count: [Step Count]
    state: [Step Type]
    voltage: [Voltage, voltage_volt=V]
    current: [Current, current_ampere=A]
    charge_capacity: [Charging Capacity, charging_capacity_ah=Ah]
    discharge_capacity: [Discharging Capacity, discharging_capacity_ah=Ah]
    net_capacity: [Net Capacity, net_capacity_ah=Ah, Step Net Capacity, step_net_capacity_ah=Ah]
    charge_energy: [Charging Energy, charging_energy_wh=Wh]
    discharge_energy: [Discharging Energy, discharging_energy_wh=Wh]
    net_energy: [Net Energy, net_energy_wh=Wh, Step Net Energy, step_net_energy_wh=Wh]
  derived: 'capacity|energy|^power|^step.index'
