luminosity: 1000
samples:
  data: {files: data.csv, is_data: true}
  w: {files: w.csv, cross_section: 40}
