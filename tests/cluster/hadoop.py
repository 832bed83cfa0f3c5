"""Apache Hadoop on one machine: HDFS, YARN and the streaming jar, as separate daemons."""

import contextlib
import fcntl
import os
import shlex
import shutil
import socket
import struct
import subprocess
import time
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

JARS = Path(__file__).parent / "target" / "dependency"
S3_PORT = 5555

# A JVM starts for every command and task, so they are tuned to start fast.
_JVM = (
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Djava.net.preferIPv4Stack=true "
    "--add-opens=java.base/java.lang=ALL-UNNAMED --add-exports=java.base/sun.net.dns=ALL-UNNAMED "
    "--add-exports=java.base/sun.net.util=ALL-UNNAMED"
)
_DAEMONS = [
    "hdfs.server.namenode.NameNode",
    "hdfs.server.datanode.DataNode",
    "yarn.server.resourcemanager.ResourceManager",
    "yarn.server.nodemanager.NodeManager",
]
_LOG4J = """log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{yy/MM/dd HH:mm:ss} %p %c{2}: %m%n
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
"""


def raise_loopback():
    """Hadoop's shuffle service listens on every interface, so there must be no other."""
    assert [name for _, name in socket.if_nameindex() if not name.startswith(("sit", "tunl", "ip6tnl"))] == ["lo"], (
        "run `make test-hadoop`, which makes a network namespace"
    )
    set_flags, up = 0x8914, 0x1
    with socket.socket() as control:
        fcntl.ioctl(control, set_flags, struct.pack("16sH22x", b"lo", up))


class Cluster:
    def __init__(self, home):
        self.home, self.command = home, home / "bin" / "hadoop"
        self.java = Path(shutil.which("java") or "java").resolve()
        jars = sorted(
            JARS.glob("*.jar"), key=lambda jar: ("-tests" in jar.name, not jar.name.startswith("hadoop"), jar)
        )
        jars = [jar for jar in jars if "-tests" not in jar.name or "hdfs" in jar.name]  # that one has HDFS's web pages
        [self.streaming_jar] = [jar for jar in jars if jar.name.startswith("hadoop-streaming")]
        self.classpath = os.pathsep.join(map(str, [home / "conf.jar", *jars]))
        (home / "jvm.args").write_text(f'{_JVM} -cp "{self.classpath}"')

    def _settings(self):
        home = self.home
        fast_start = f"@{home}/jvm.args -XX:SharedArchiveFile={home}/classes.jsa -Xlog:disable"
        return {
            "core-site": {
                "fs.defaultFS": "hdfs://127.0.0.1:8020",
                "hadoop.tmp.dir": home / "data",
                "fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
                "fs.AbstractFileSystem.s3.impl": "org.apache.hadoop.fs.s3a.S3A",
                "fs.s3a.endpoint": f"http://127.0.0.1:{S3_PORT}",
                "fs.s3a.endpoint.region": "us-east-1",
                "fs.s3a.path.style.access": "true",
                "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
                "fs.s3a.access.key": "testing",
                "fs.s3a.secret.key": "testing",
                "fs.s3a.buffer.dir": home / "data" / "s3",
                "fs.s3a.change.detection.mode": "none",
            },
            "hdfs-site": {
                "dfs.replication": 1,
                "dfs.namenode.safemode.extension": 0,
                "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 20,
            },
            "yarn-site": {
                "yarn.resourcemanager.hostname": "127.0.0.1",
                "yarn.nodemanager.hostname": "127.0.0.1",
                "yarn.nodemanager.aux-services": "mapreduce_shuffle",
                "yarn.nodemanager.resource.memory-mb": 9216,
                "yarn.nodemanager.log-dirs": home / "containers",
                "yarn.nodemanager.disk-health-checker.enable": "false",
                "yarn.nodemanager.container-monitor.interval-ms": 1000,
                "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 100,
                "yarn.scheduler.minimum-allocation-mb": 256,
                "yarn.application.classpath": home / "conf.jar",
                "yarn.nodemanager.env-whitelist": "JAVA_HOME,PATH,LANG,MRLINK_CACHE_DIR,AWS_EC2_METADATA_DISABLED",
            },
            "capacity-scheduler": {
                "yarn.scheduler.capacity.root.queues": "default",
                "yarn.scheduler.capacity.root.default.capacity": 100,
                "yarn.scheduler.capacity.maximum-am-resource-percent": 1,
                "yarn.scheduler.capacity.node-locality-delay": -1,
            },
            "mapred-site": {
                "mapreduce.framework.name": "yarn",
                "mapreduce.application.classpath": home / "conf.jar",
                "mapreduce.admin.map.child.java.opts": fast_start,
                "mapreduce.admin.reduce.child.java.opts": fast_start,
                "yarn.app.mapreduce.am.command-opts": f"{fast_start} -Xmx400m -XX:CompressedClassSpaceSize=64m",
                "yarn.app.mapreduce.am.resource.mb": 1024,
                "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": 100,
                "mapreduce.client.progressmonitor.pollinterval": 100,
                "mapreduce.client.completion.pollinterval": 100,
                "mapreduce.task.progress-report.interval": 200,
                "mapreduce.client.submit.file.replication": 1,
            },
        }

    def _install(self):
        with zipfile.ZipFile(self.home / "conf.jar", "w") as jar:  # a jar, because a class archive allows no folder
            jar.writestr("log4j.properties", _LOG4J)
            for name, settings in self._settings().items():
                entries = (
                    f"<property><name>{key}</name><value>{escape(str(value))}</value></property>"
                    for key, value in settings.items()
                )
                jar.writestr(f"{name}.xml", f"<configuration>{''.join(entries)}</configuration>")
        # Maven has Hadoop's classes but not its shell script, which only picks one of them.
        self.command.parent.mkdir()
        self.command.write_text(f"""#!/bin/sh
case "$1" in
  version) main=util.VersionInfo ;;
  fs) main=fs.FsShell ;;
  jar) main=util.RunJar ;;
  job) main=mapred.JobClient ;;
  yarn) main=yarn.client.cli.ApplicationCLI ;;
  *) main=$1 ;;
esac
shift
archive=${{ARCHIVE:--XX:SharedArchiveFile={self.home}/classes.jsa}}
exec {shlex.quote(str(self.java))} @{self.home}/jvm.args $archive -Xlog:disable -Xmx600m \\
  $HADOOP_CLIENT_OPTS org.apache.hadoop.$main "$@"
""")
        self.command.chmod(0o755)

    def run(self, *arguments, check=True, **environment):
        done = subprocess.run(
            [self.command, *map(str, arguments)],
            capture_output=True,
            env=os.environ | environment,
            cwd=self.home,
            timeout=600,
        )
        assert not (check and done.returncode), done.stderr.decode()[-3000:]
        return done

    def fs(self, *arguments):
        return self.run("fs", *arguments).stdout

    @contextlib.contextmanager
    def running(self):
        self._install()
        self.run(_DAEMONS[0], "-format")
        environment = os.environ | {
            "JAVA_HOME": str(self.java.parent.parent),
            "PATH": f"{self.command.parent}:{os.environ['PATH']}",
        }
        environment |= {"MRLINK_CACHE_DIR": str(self.home / "kernels"), "AWS_EC2_METADATA_DISABLED": "true"}
        with contextlib.ExitStack() as stack:
            daemons = []
            for main in _DAEMONS:
                log = stack.enter_context(open(self.home / f"{main}.log", "w"))
                daemons.append(
                    stack.enter_context(
                        subprocess.Popen([self.command, main], stdout=log, stderr=log, env=environment, cwd=self.home)
                    )
                )
                stack.callback(daemons[-1].kill)
            deadline = time.monotonic() + 120
            for main, sign in (
                (_DAEMONS[1], "Successfully sent block report"),
                (_DAEMONS[3], "Registered with ResourceManager"),
            ):
                while sign not in (self.home / f"{main}.log").read_text():
                    assert time.monotonic() < deadline and all(daemon.poll() is None for daemon in daemons), (
                        f"the cluster did not start; see {self.home}"
                    )
                    time.sleep(0.2)
            # A first job proves the cluster, and records the classes that later JVMs then map instead of loading.
            self.fs("-put", self.command, "/first")
            job = [
                "jar",
                self.streaming_jar,
                "-numReduceTasks",
                0,
                "-input",
                "/first",
                "-output",
                "/second",
                "-mapper",
                "cat",
            ]
            self.run(*job, ARCHIVE=f"-XX:ArchiveClassesAtExit={self.home}/new.jsa")
            (self.home / "new.jsa").rename(self.home / "classes.jsa")
            yield self
