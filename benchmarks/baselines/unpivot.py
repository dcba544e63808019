"""The least that any tool must do with a wide export: python unpivot.py EXPORT TIDY"""

import sys

import duckdb

if __name__ == "__main__":
    wide = duckdb.read_csv(sys.argv[1])
    duckdb.sql("UNPIVOT wide ON COLUMNS(* EXCLUDE Timestamp) INTO NAME tag VALUE value").write_parquet(sys.argv[2])
