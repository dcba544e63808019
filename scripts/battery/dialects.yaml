# How each vendor's exports name things. A file belongs to the vendor whose signature it bears, or else to the one whose
# columns it matches best. A table that is no vendor's is read by the last entry.
#
# columns     field: the vendor's names for it, best first. Case, spaces and punctuation don't count, and a unit after
#             a name, as in `Current (mA)` or `I/mA`, is read. `name=unit` is a name that implies its unit.
# least       how many fields must match in a file without the signature
# states      what the codes of the state column mean
# dates       the order of day and month that the program writes in every country, for dates that don't show it
# is_general  its names may end in a unit, as `Current_mA` does, and it implies none
# derived     a pattern for other columns that are bookkeeping or arithmetic, and so not auxiliary channels
#
# These are patterns for the lines above the header:
#
# signature   what only this vendor writes, there or in the header
# start       the start time
# channel     the channel
# resting     that the whole file is a rest
# cell        the cell's mass, area and nominal capacity, each as a `value` and a `unit`. A value that the program
#             fills in when the user gives none must not match.
#
# The fields are listed in fields.py.

Arbin:
  least: 5
  columns:
    cell: [Test ID]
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
  derived: '^(tc_counter|power|capacity|mah/g|d[vq]/d|is_fc|pulsestage)|dt/dt'

Maccor:
  least: 5
  start: '(?:Date of Test|Started):?\s+(\d\S+(?: \d+:\d+(?::\d+)?(?: [AP]M)?)?)'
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
  signature: '(EC|BT)-Lab'
  dates: MDY
  start: 'Acquisition started on\s*:\s*(\S+(?: \d\S+)?)'
  resting: '(?m)^Open Circuit Voltage\s*$'
  states: {"1": CC, "2": CV, "3": Rest}
  cell:
    mass_mg: 'Mass of active material : (?!0[.,]001 |7000[.,]0* )(?P<value>\S+) (?P<unit>\S+)'
    area_cm2: 'Electrode surface area : (?!0[.,]001 )(?P<value>\S+) (?P<unit>\S+)'
    nominal_Ah: 'Battery capacity : (?P<value>\S+) (?P<unit>\S+)'
  channel: 'Run on channel\s*:\s*(\w+)'
  columns:
    time: [time]
    step_time: [step time]
    cycle: [cycle number]
    step_id: [Ns]
    state: [mode]
    voltage: [Ecell, Ewe-Ece, Ewe]
    counter_voltage: [Ece]
    current: [I]
    power: [P, Pwe]
    charge_capacity: [Q charge]
    discharge_capacity: [Q discharge]
    net_capacity: [(Q-Qo), Q charge/discharge]
    charge_energy: [Energy charge, Energy we charge]
    discharge_energy: [Energy discharge, Energy we discharge]
  derived: '^(flags|ox/red|error|control|ns changes|counter|i range|dq|half cycle|capacit|efficiency|\|?energy|q |x$|r/)'

BaSyTec:
  least: 5
  start: 'Start of Test:\s*(\S+(?: \d\S+)?)'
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
  signature: 'Novonix \w*HPC'
  cell:
    mass_mg: 'Mass \((?P<unit>\w+)\): (?!1(?:[.,]0*)?\s)(?P<value>\S+)'
    area_cm2: 'Area \((?P<unit>\w+)\): (?!1(?:[.,]0*)?\s)(?P<value>\S+)'
    nominal_Ah: 'Capacity \((?P<unit>\w+)\): (?P<value>\S+)'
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

Landt:
  least: 5
  signature: 'DPt-Time|SysTime|Step-State|date_time_iso_string'
  columns:
    record: [Record, Record ID, Rec, Index]
    time: [Test Time, Test, test_time_s=s]
    step_time: [Step Time, Step=s, step_time_s=s]
    wall: [SysTime, DPt-Time, date_time_iso_string]
    cycle: [Cycle-Index, Cyc, Cycle]
    step_id: [Step-Index, Step]
    state: [Step-State, State, step_name, Work Mode, Mode]
    voltage: [Voltage, Volts=V, voltage_V=V, voltage_mV=mV]
    current: [Current, Amps=A, current_A=A, current_mA=mA, current_uA=uA]
    charge_capacity: [charge_capacity_Ah=Ah, charge_capacity_mAh=mAh, Charge Capacity]
    discharge_capacity: [discharge_capacity_Ah=Ah, discharge_capacity_mAh=mAh, Discharge Capacity]
    capacity: [Capacity, Amp-hr=Ah]
    charge_energy: [charge_energy_Wh=Wh, charge_energy_mWh=mWh, Charge Energy]
    discharge_energy: [discharge_energy_Wh=Wh, discharge_energy_mWh=mWh, Discharge Energy]
    energy: [Energy, Watt-hr=Wh]
  derived: '^(es|channel_index)$|^(spe|s(cap|energy)|power|dq|dv)'

PEC:
  least: 7
  signature: 'TestRegime|Load On Time|ReasonCode'
  columns:
    cell: [Cell]
    time: [Total Time]
    step_time: [Step Time]
    wall: [Real Time]
    cycle: [Cycle]
    step_id: [Step]
    state: [Instruction Name]
    voltage: [Voltage]
    current: [Current]
    charge_capacity: [Charge Capacity]
    discharge_capacity: [Discharge Capacity]
    charge_energy: [Charge Energy, Charge Capacity]
    discharge_energy: [Discharge Energy, Discharge Capacity]
  derived: '^(test|rack|shelf|position|cell id|load on|cycle|reason|50%|peak|open circuit|coulombic)|density'

Digatron:
  least: 6
  signature: 'Voltage#|Prog Time|Programmdauer'
  columns:
    time: [Program Duration, Prog Time, Program Time, Programmdauer]
    step_time: [Step Duration, Step Time, Schrittdauer]
    wall: [Timestamp, Zeitstempel, Zeit]
    cycle: [Cycle, Zyklus]
    step_id: [Step, Schritt]
    state: [Status, Zustand]
    voltage: [Voltage, Spannung]
    current: [Current, Strom]
    charge_capacity: [AhCha, AhLad]
    discharge_capacity: [AhDch, AhEla]
    net_capacity: [AhAccu, AhAkku, AhBal, Capacity]
    charge_energy: [WhCha, WhLad]
    discharge_energy: [WhDch, WhEla]
    net_energy: [WhAccu, WhAkku]
  derived: '^(ah|wh|cycle|zyklus|proce|proze|cnt|watt|power)'

BDF:
  least: 3
  signature: '(Test Time|Voltage|Current) / \w|voltage_volt'
  columns:
    record: [Record Index]
    time: [Test Time, test_time_second=s, test_time_millisecond=ms]
    step_time: [Step Time, step_time_second=s]
    wall: [Unix Time, unix_time_second, date_time_millisecond]
    cycle: [Cycle Count, cycle_dimensionless]
    step_id: [Step ID, step_dimensionless]
    step_position: [Step Record Index, Step Index]
    step_count: [Step Count]
    state: [Step Type]
    voltage: [Voltage, voltage_volt=V]
    current: [Current, current_ampere=A]
    charge_capacity:
      [Charging Capacity, charging_capacity_ah=Ah, charging_capacity_ampere_hour=Ah, Step Charging Capacity,
       step_charging_capacity_ah=Ah, Cycle Charging Capacity, cycle_charging_capacity_ah=Ah]
    discharge_capacity:
      [Discharging Capacity, discharging_capacity_ah=Ah, discharging_capacity_ampere_hour=Ah, Step Discharging Capacity,
       step_discharging_capacity_ah=Ah, Cycle Discharging Capacity, cycle_discharging_capacity_ah=Ah]
    net_capacity:
      [Net Capacity, net_capacity_ah=Ah, Step Net Capacity, step_net_capacity_ah=Ah, Cycle Net Capacity,
       cycle_net_capacity_ah=Ah, Step Capacity, step_capacity_ah=Ah]
    capacity:
      [Cumulative Capacity, cumulative_capacity_ah=Ah, Step Cumulative Capacity, step_cumulative_capacity_ah=Ah,
       Cycle Cumulative Capacity, cycle_cumulative_capacity_ah=Ah]
    charge_energy:
      [Charging Energy, charging_energy_wh=Wh, charging_energy_watt_hour=Wh, Step Charging Energy,
       step_charging_energy_wh=Wh, Cycle Charging Energy, cycle_charging_energy_wh=Wh]
    discharge_energy:
      [Discharging Energy, discharging_energy_wh=Wh, discharging_energy_watt_hour=Wh, Step Discharging Energy,
       step_discharging_energy_wh=Wh, Cycle Discharging Energy, cycle_discharging_energy_wh=Wh]
    net_energy:
      [Net Energy, net_energy_wh=Wh, Step Net Energy, step_net_energy_wh=Wh, Cycle Net Energy, cycle_net_energy_wh=Wh,
       Step Energy, step_energy_wh=Wh]
    energy:
      [Cumulative Energy, cumulative_energy_wh=Wh, Step Cumulative Energy, step_cumulative_energy_wh=Wh,
       Cycle Cumulative Energy, cycle_cumulative_energy_wh=Wh]
  derived: 'capacity|energy|^power|^step.(record.)?index'

Table:
  least: 3
  is_general: true
  columns:
    cell: [Cell ID, Cell Name, Cell Number, Cell No, Cell, Battery ID, Test ID, Channel ID, Channel]
    record: [Record, Record Number, Record Index, Data Point]
    time:
      [Test Time, Total Time, Elapsed Time, Time Elapsed, Elapsed, Run Time, Program Time, Relative Time, Time, t, Zeit,
       Seconds=s, Minutes=min, Hours=h]
    step_time: [Step Time, Time in Step]
    wall: [Date Time, Date and Time, Timestamp, Unix Time, Absolute Time, Real Time, Date]
    cycle: [Cycle Index, Cycle Number, Cycle No, Cycle ID, Cycle Count, Cycle]
    step_id: [Step Index, Step Number, Step No, Step ID, Step]
    state: [State, Status, Mode, Step Type, Step Name]
    voltage:
      [Measured Voltage, Voltage Measured, Battery Voltage, Terminal Voltage, Cell Voltage, Voltage, Potential, Spannung,
       Volts=V, Volt=V, mVolts=mV, U, V, Ecell, Vcell, Ucell, Vbat, Vbatt, mV=mV]
    current:
      [Measured Current, Current Measured, Battery Current, Cell Current, Current, Applied Current, Current Function, Strom,
       Amps=A, Amperes=A, Ampere=A, mAmps=mA, I, Icell, Ibat, Ibatt, A=A, mA=mA]
    charge_capacity: [Charge Capacity, Charging Capacity, Charge Cap, Q Charge]
    discharge_capacity: [Discharge Capacity, Discharging Capacity, Discharge Cap, Q Discharge]
    capacity: [Capacity, Amphr=Ah, Amp Hours=Ah, Ah=Ah, mAh=mAh]
    charge_energy: [Charge Energy, Charging Energy]
    discharge_energy: [Discharge Energy, Discharging Energy]
    energy: [Energy, Watthr=Wh, Watt Hours=Wh, Wh=Wh, mWh=mWh]
  derived: 'capacity|energy|^(power|loop|unnamed|index$|exclude|datenum|d[vq]/?d)'
