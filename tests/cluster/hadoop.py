"""Apache Hadoop on a master and two workers. HDFS runs as hdfs, YARN as yarn, and alice submits the jobs."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from unittest import mock
from xml.sax.saxutils import escape

import yaml

from mrlink.mr_jobs.core.kernel_cache import cache_folder
from tests.cluster.machines import ADDRESSES, USERS, Machine, set_up_network
from tests.cluster.settings import LOG4J, NODE_MEGABYTES, S3_PORT, site_files

JARS = Path(__file__).parent / "target" / "dependency"

# A JVM starts for every command and task, so they are tuned to start fast.
_JVM = (
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xlog:disable -Djava.net.preferIPv4Stack=true "
    "--add-opens=java.base/java.lang=ALL-UNNAMED --add-exports=java.base/sun.net.dns=ALL-UNNAMED "
    "--add-exports=java.base/sun.net.util=ALL-UNNAMED"
)
_NAMENODE = "hdfs.server.namenode.NameNode"


def _relay(listen, connect):
    """Every machine finds the mock S3 on its own loopback."""
    return ["socat", f"TCP-LISTEN:{S3_PORT},bind={listen},fork,reuseaddr,nodelay", f"TCP:{connect}:{S3_PORT},nodelay"]


class Cluster:
    jvm_options = _JVM

    def __init__(self, home):
        self.home, self.software = home, home / "software"  # installed on every machine
        self.command = self.software / "bin" / "hadoop"
        self.java = Path(shutil.which("java") or "java").resolve()
        [self.streaming_jar] = JARS.glob("hadoop-streaming*.jar")
        self.master, *self.workers = (Machine(name, home / name) for name in ("master", "worker1", "worker2"))

    def settings(self):
        return site_files(self.software / "conf.jar", f"@{self.software}/jvm.args")

    def mrjob_conf(self, **changes):
        """The project's own mrjob.conf, edited as a user would."""
        settings = yaml.safe_load((Path(__file__).parents[2] / "mrjob.conf").read_text())["runners"]["hadoop"]
        settings |= {"hadoop_bin": str(self.command), "hadoop_streaming_jar": str(self.streaming_jar)}
        settings["jobconf"] |= {"mrlink.node.memory.mb": NODE_MEGABYTES, "mrlink.node.cores": 2}
        settings["jobconf"] |= changes.pop("jobconf", {})
        return yaml.safe_dump({"runners": {"hadoop": settings | {"python_bin": sys.executable} | changes}})

    def _install(self):
        self.command.parent.mkdir(parents=True)
        jars = sorted(
            JARS.glob("*.jar"), key=lambda jar: ("-tests" in jar.name, not jar.name.startswith("hadoop"), jar)
        )
        jars = [jar for jar in jars if "-tests" not in jar.name or "hdfs" in jar.name]  # that one has HDFS's web pages
        classpath = os.pathsep.join(map(str, [self.software / "conf.jar", *jars]))
        archive = f"-XX:SharedArchiveFile={self.software}/classes.jsa"
        (self.software / "jvm.args").write_text(f'{self.jvm_options} {archive} -cp "{classpath}"')
        with zipfile.ZipFile(self.software / "conf.jar", "w") as jar:  # a jar, because a class archive allows no folder
            jar.writestr("log4j.properties", LOG4J)
            for name, settings in self.settings().items():
                entries = (
                    f"<property><name>{key}</name><value>{escape(str(value))}</value></property>"
                    for key, value in settings.items()
                )
                jar.writestr(f"{name}.xml", f"<configuration>{''.join(entries)}</configuration>")
        # Maven has Hadoop's classes but not its shell scripts, which only pick one of them.
        self.command.write_text(f"""#!/bin/sh
case "$1" in
  version) main=util.VersionInfo ;;
  fs) main=fs.FsShell ;;
  jar) main=util.RunJar ;;
  job) main=mapred.JobClient ;;
  application) main=yarn.client.cli.ApplicationCLI; set -- "$1" "$@" ;;
  *) main=$1 ;;
esac
shift
echo "$main $1" >>"${{JVM_STARTS:-/dev/null}}"
exec {shlex.quote(str(self.java))} @{self.software}/jvm.args -Xmx600m $HADOOP_CLIENT_OPTS org.apache.hadoop.$main "$@"
""")
        self.command.chmod(0o755)
        self.command.with_name("yarn").symlink_to(self.command)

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

    def login(self, user):
        """The environment of that user's commands."""
        return {"HADOOP_USER_NAME": user}

    def as_admin(self, *arguments):
        return self.run(*arguments, **self.login("hdfs"))

    def container_logs(self, pattern):
        """The workers' logs that match a pattern such as */stderr, oldest first."""
        paths = [path for each in self.workers for path in each.disk.glob(f"var/log/containers/*/{pattern}")]
        return sorted(paths, key=lambda path: path.parent.name)

    def share_kernels(self):
        """Give the workers what any machine has compiled, so that no later run has to wait for that."""
        here = Path(cache_folder())
        caches = [each.disk / "tmp" / f"mrlink-cache-{USERS['yarn']}" / here.name for each in self.workers]
        kernels = {path.name: path for cache in [here, *caches] for path in cache.glob("*-*")}
        for cache in caches:
            cache.mkdir(parents=True, exist_ok=True)
            for name in kernels.keys() - set(os.listdir(cache)):
                shutil.copyfile(kernels[name], cache / name)

    def _daemons(self, machine):
        hadoop = self.command
        if machine is self.master:
            return {
                "namenode": ("hdfs", ["sh", "-c", f'"$0" {_NAMENODE} -format && exec "$0" {_NAMENODE}', hadoop]),
                "resourcemanager": ("yarn", [hadoop, "yarn.server.resourcemanager.ResourceManager"]),
            }
        return {
            "datanode": ("hdfs", [hadoop, "hdfs.server.datanode.DataNode"]),
            "nodemanager": ("yarn", [hadoop, "yarn.server.nodemanager.NodeManager"]),
            "relay": ("root", _relay("127.0.0.1", "driver")),
        }

    def _wait_for(self, machine, daemon, sign):
        deadline = time.monotonic() + 180
        while sign not in machine.log(daemon):
            assert time.monotonic() < deadline and machine.process.poll() is None, machine.log(daemon)[-3000:]
            time.sleep(0.2)

    def _start_other_services(self, stack):
        stack.callback(stack.enter_context(subprocess.Popen(_relay(ADDRESSES["driver"], "127.0.0.1"))).kill)

    def _first_job(self):
        """It proves the cluster, and records the classes that later JVMs then map instead of loading."""
        self.as_admin("fs", "-mkdir", "-p", "/user/alice", "/data", "/tmp")
        self.as_admin("fs", "-chmod", "1777", "/tmp")
        self.as_admin("fs", "-chown", "alice", "/user/alice", "/data")
        listing = "-XX:DumpLoadedClassList={}/classes-%p".format
        on_the_driver = {"HADOOP_CLIENT_OPTS": listing(self.home)}
        self.run("fs", "-put", self.command, "first", **on_the_driver)
        names = ("mapreduce.map.java.opts", "mapreduce.reduce.java.opts", "yarn.app.mapreduce.am.command-opts")
        job = [f"-D{name}=-Xmx400m -XX:CompressedClassSpaceSize=64m {listing('/tmp')}" for name in names]
        job += ["-Dmapreduce.job.maps=1", "-input", "first", "-output", "second", "-mapper", "cat", "-reducer", "cat"]
        self.run("jar", self.streaming_jar, *job, **on_the_driver)
        lists = [*self.home.glob("classes-*"), *self.home.glob("worker*/tmp/classes-*")]
        classes = dict.fromkeys(line for each in lists for line in each.read_text().split("\n")[:-1])
        (self.home / "classes").write_text("".join(f"{line}\n" for line in classes))
        dump = [
            "-Xshare:dump",
            f"-XX:SharedClassListFile={self.home}/classes",
            f"-XX:SharedArchiveFile={self.home}/new",
        ]
        subprocess.run([self.java, f"@{self.software}/jvm.args", *dump], check=True, capture_output=True)
        (self.home / "new").rename(self.software / "classes.jsa")

    @contextlib.contextmanager
    def running(self):
        set_up_network(self.home)
        self._install()
        java_home = self.java.parent.parent
        software = [java_home, sys.base_prefix, sys.prefix, JARS, self.software]
        environment = {"JAVA_HOME": str(java_home), "PATH": f"{self.command.parent}:/usr/bin:/bin:/usr/sbin:/sbin"}
        environment |= {"LANG": "C.UTF-8", "AWS_EC2_METADATA_DISABLED": "true"}
        with contextlib.ExitStack() as stack:
            stack.enter_context(mock.patch.dict(os.environ, self.login("alice"), AWS_EC2_METADATA_DISABLED="true"))
            self._start_other_services(stack)
            stack.enter_context(self.master.running(software, self._daemons(self.master), environment))
            self._wait_for(self.master, "resourcemanager", "Transitioned to active state")
            for worker in self.workers:
                stack.enter_context(worker.running(software, self._daemons(worker), environment))
            for worker in self.workers:
                self._wait_for(worker, "datanode", "Successfully sent block report")
                self._wait_for(worker, "nodemanager", "Registered with ResourceManager")
            self._first_job()
            yield self
