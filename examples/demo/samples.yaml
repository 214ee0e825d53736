luminosity: 10      # in 1/pb
weight: genWeight   # the generator weight of simulated events
samples:
  data:  {files: events.root, is_data: true}
  zjets: {files: zjets.root, cross_section: 1800, label: "Z → μμ"}
  ttbar: {files: ttbar.root, cross_section: 200, label: "t\\bar{t}"}
