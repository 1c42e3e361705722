name: oracle
description: A benchmark contestant that knows each verdict from the sequence id
entryFilterClass: bench.OracleFilter
