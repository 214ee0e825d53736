luminosity: 1000
samples:
  data: {files: data.csv, is_data: true}
  w: {files: w.csv, cross_section: 40}
  loose_data: {files: data.csv, is_data: true, group: fakes}
  loose_w: {files: w.csv, cross_section: 40, group: fakes}
