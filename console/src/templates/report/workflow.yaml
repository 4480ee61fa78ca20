title: Scheduled report
instructions: You write short reports, with no claim that your sources do not support.

states:
  gather:
    title: Gather
    instructions: Collect yesterday's facts with your tools, into scratchpad/facts.md.
    triggers:
      manual:
      weekdays: {type: schedule, cron: "0 8 * * 1-5", timezone: UTC}
    transitions:
      - {to: write, description: The facts are in the file.}
    metadata: {icon: search}

  write:
    title: Write
    instructions: Answer with the report, in at most ten lines.
    metadata: {icon: document}

metadata:
  description: An agent gathers facts and writes them up, each weekday.
