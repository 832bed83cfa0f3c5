"""The test cluster's Hadoop settings. None of them is made for mrlink: they name the machines, or shorten waits."""

S3_PORT = 5555
NODE_MEGABYTES = 4096  # two tasks, or one and the application master

LOG4J = """log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{yy/MM/dd HH:mm:ss} %p %c{2}: %m%n
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
"""


def site_files(classpath, jvm_options):
    return {
        "core-site": {
            "fs.defaultFS": "hdfs://master:8020",
            "fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
            "fs.AbstractFileSystem.s3.impl": "org.apache.hadoop.fs.s3a.S3A",
            "fs.s3a.endpoint": f"http://127.0.0.1:{S3_PORT}",
            "fs.s3a.endpoint.region": "us-east-1",
            "fs.s3a.path.style.access": "true",
            "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            "fs.s3a.access.key": "testing",
            "fs.s3a.secret.key": "testing",
            "fs.s3a.change.detection.mode": "none",
            # A dead machine is given up in seconds, where the defaults take a quarter of an hour.
            "ipc.client.connect.timeout": 3000,
            "ipc.client.connect.max.retries.on.timeouts": 1,
        },
        "hdfs-site": {
            "dfs.replication": 2,
            "dfs.namenode.safemode.extension": 0,
            "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 20,
            "dfs.client.socket-timeout": 10_000,
            "dfs.heartbeat.interval": 1,
            "dfs.namenode.heartbeat.recheck-interval": 5000,
        },
        "yarn-site": {
            "yarn.resourcemanager.hostname": "master",
            "yarn.nodemanager.aux-services": "mapreduce_shuffle",
            "yarn.nodemanager.resource.memory-mb": NODE_MEGABYTES,
            "yarn.scheduler.maximum-allocation-mb": NODE_MEGABYTES,
            "yarn.scheduler.minimum-allocation-mb": 256,
            "yarn.nodemanager.log-dirs": "/var/log/containers",
            "yarn.nodemanager.disk-health-checker.enable": "false",
            "yarn.nodemanager.container-monitor.interval-ms": 1000,
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 100,
            "yarn.nm.liveness-monitor.expiry-interval-ms": 20_000,
            "yarn.client.nodemanager-connect.max-wait-ms": 5000,
            "yarn.client.nodemanager-connect.retry-interval-ms": 1000,
            "yarn.application.classpath": classpath,
            "yarn.nodemanager.env-whitelist": "JAVA_HOME,PATH,LANG,AWS_EC2_METADATA_DISABLED",
        },
        "capacity-scheduler": {
            "yarn.scheduler.capacity.root.queues": "default",
            "yarn.scheduler.capacity.root.default.capacity": 100,
            "yarn.scheduler.capacity.maximum-am-resource-percent": 1,
            "yarn.scheduler.capacity.node-locality-delay": -1,
        },
        "mapred-site": {
            "mapreduce.framework.name": "yarn",
            "mapreduce.application.classpath": classpath,
            "mapreduce.admin.map.child.java.opts": jvm_options,
            "mapreduce.admin.reduce.child.java.opts": jvm_options,
            "yarn.app.mapreduce.am.command-opts": "-Xmx400m -XX:CompressedClassSpaceSize=64m",
            "yarn.app.mapreduce.am.admin-command-opts": jvm_options,
            "yarn.app.mapreduce.am.resource.mb": 1024,
            "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": 100,
            "mapreduce.client.progressmonitor.pollinterval": 100,
            "mapreduce.client.completion.pollinterval": 100,
            "mapreduce.task.progress-report.interval": 200,
            "mapreduce.reduce.shuffle.connect.timeout": 5000,
            "mapreduce.client.submit.file.replication": 2,
        },
    }
