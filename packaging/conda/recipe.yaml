# The conda package: the command, the library with its headers, and `import barn`. `make conda` builds it.
context:
  version: 0.1.0

package:
  name: barn-hep
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - >-
      cmake -S . -B build-package -G Ninja $CMAKE_ARGS -DBARN_TESTS=OFF -DBARN_SYSTEM_ARROW=ON
      -DPython3_EXECUTABLE=$PYTHON
    - cmake --build build-package -j $CPU_COUNT
    - cmake --install build-package
    - echo ../../../share/barn/python > $SP_DIR/barn.pth

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake
    - ninja
    - pkg-config
  host:
    - cairo
    - expat
    - fast_float
    - fontconfig
    - freetype
    - glib
    - gnutls
    - gsl
    - hdf5 1.14.*
    - json-c
    - libarchive
    - libarrow
    - libblas * *netlib
    - libcurl
    - libdeflate
    - liblapacke * *netlib
    - liblzf
    - liblzma-devel
    - libmicrohttpd
    - libparquet
    - libpng
    - libpq
    - libsqlite
    - lz4-c
    - openmpi
    - python
    - sleef
    - xorg-xorgproto
    - xrootd 5.*
    - xxhash
    - yaml
    - zlib
    - zstd
  run:
    - font-ttf-dejavu
    - json-c
    - liblzf
    - numpy >=1.22
    - pyarrow >=15
    - python
    - sleef
  # Their modules load only when they are used, and a site's own MPI must not be hidden.
  ignore_run_exports:
    by_name: [openmpi, xrootd]
  run_constraints:
    - xrootd 5.*

tests:
  # CMake leaves out a module whose library it does not find.
  - package_contents:
      files:
        - lib/barn/fit.so
        - lib/barn/grid_archive.so
        - lib/barn/grid_https.so
        - lib/barn/grid_postgres.so
        - lib/barn/grid_server.so
        - lib/barn/http.so
        - lib/barn/index.so
        - lib/barn/lapack.so
        - lib/barn/mpi.so
        - lib/barn/python.so
        - lib/barn/render.so
        - lib/barn/xrootd.so
  - script:
      - printf 'x\n1\n2\n3\n' > events.csv
      - barn scan x events.csv -o events.parquet
      - barn scan x events.parquet -o events.h5
      - barn draw x events.h5 -o x.png
      - python -c "import barn; assert barn.open('events.h5').draw('x').sum() == 3"

about:
  summary: The fastest and simplest way from particle-physics event files to a result
  license: BSD-3-Clause
  license_file: LICENSE
