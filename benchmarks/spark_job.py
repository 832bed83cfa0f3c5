"""`ra` as it is usually written in Spark SQL: a self-join on the shared neighbour, and a window for the top 10.

python benchmarks/spark_job.py LINKS.tsv OUT.tsv
"""

import glob
import shutil
import sys
import tempfile

from pyspark.sql import SparkSession

QUERY = """
WITH shares AS (SELECT u, 1.0D / count(*) AS share FROM neighbours GROUP BY u),
pairs AS (
    SELECT a.v AS source, b.v AS target, sum(share) AS score
    FROM neighbours a JOIN shares USING (u) JOIN neighbours b USING (u)
    WHERE a.v != b.v GROUP BY a.v, b.v),
ranked AS (
    SELECT source, target, 'ra' AS method,
        row_number() OVER (PARTITION BY source ORDER BY score DESC, target) AS rank, score
    FROM pairs ANTI JOIN neighbours ON source = u AND target = v)
SELECT * FROM ranked WHERE rank <= 10
"""

if __name__ == "__main__":
    links, output = sys.argv[1:]
    settings = {"spark.driver.memory": "8g", "spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    spark.read.csv(links, "u LONG, v LONG", sep="\t").createTempView("links")
    both_ways = "SELECT u, v FROM links WHERE u != v UNION SELECT v, u FROM links WHERE u != v"
    spark.sql(both_ways).cache().createTempView("neighbours")
    with tempfile.TemporaryDirectory() as folder, open(output, "wb") as joined:
        spark.sql(QUERY).write.csv(f"{folder}/out", sep="\t")
        joined.write(b"source\ttarget\tmethod\trank\tscore\n")
        for path in glob.glob(f"{folder}/out/part-*"):
            with open(path, "rb") as part:
                shutil.copyfileobj(part, joined)
