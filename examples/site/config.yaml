timezone: Europe/Oslo
period: 2026-03
shifts: {early: "06:00", late: "14:00", night: "22:00"}
running_when: pump = 'RUN'
