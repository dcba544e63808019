battery_files:
  "lab/a*": {group: electrolyte A, nominal_Ah: 3}
  "lab/b*": {group: electrolyte B, nominal_Ah: 3}
