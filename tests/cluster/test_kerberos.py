"""A second cluster, on which everyone has to prove who they are to Hadoop's MiniKdc."""

import subprocess
import time
import zipfile
from pathlib import Path

import pytest

from tests.cluster.hadoop import JARS, Cluster
from tests.cluster.machines import ADDRESSES
from tests.helpers import cli, write

pytestmark = pytest.mark.hadoop

REALM, KDC_PORT = "EXAMPLE.COM", 8888


class SecuredCluster(Cluster):
    def __init__(self, home):
        super().__init__(home)
        self.keytab = self.software / "keytab"
        self.jvm_options += f" -Djava.security.krb5.conf={self.software}/krb5.conf"

    def login(self, user):
        """Only the driver's commands get this. Tasks have nothing but their job's tokens."""
        return {"KRB5PRINCIPAL": f"{user}@{REALM}", "KRB5KEYTAB": str(self.keytab)}

    def settings(self):
        settings = super().settings()
        settings["core-site"] |= {"hadoop.security.authentication": "kerberos"}
        settings["hdfs-site"] |= {"dfs.block.access.token.enable": "true", "ignore.secure.ports.for.testing": "true"}
        for daemon, user in {"dfs.namenode": "hdfs", "dfs.datanode": "hdfs", "dfs.web.authentication": "HTTP"}.items():
            settings["hdfs-site"][f"{daemon}.kerberos.principal"] = f"{user}/_HOST@{REALM}"
            settings["hdfs-site"] |= {f"{daemon}.{name}": self.keytab for name in ("keytab.file", "kerberos.keytab")}
        for daemon in ("yarn.resourcemanager", "yarn.nodemanager"):
            settings["yarn-site"] |= {f"{daemon}.principal": f"yarn/_HOST@{REALM}", f"{daemon}.keytab": self.keytab}
        return settings

    def _install(self):
        super()._install()
        (self.software / "krb5.conf").write_text(
            f"[libdefaults]\ndefault_realm = {REALM}\nudp_preference_limit = 1\n"
            f"[realms]\n{REALM} = {{\nkdc = driver:{KDC_PORT}\n}}\n"
        )
        source = Path(__file__).with_name("SecureIOUtils.java")
        subprocess.run(
            [self.java.with_name("javac"), "-proc:none", "-cp", JARS / "*", "-d", self.home, source], check=True
        )
        with zipfile.ZipFile(self.software / "conf.jar", "a") as jar:  # the first on the class path
            jar.write(self.home / (name := "org/apache/hadoop/io/SecureIOUtils.class"), name)

    def _start_other_services(self, stack):
        properties = write(self.home / "kdc.properties", f"kdc.bind.address=driver\nkdc.port={KDC_PORT}\n")
        services = [f"{user}/{host}" for user in ("hdfs", "yarn", "HTTP") for host in ADDRESSES]
        command = [self.command, "minikdc.MiniKdc", self.home, properties, self.keytab, "alice", "hdfs", *services]
        log = self.home / "kdc.log"
        with log.open("w") as file:
            kdc = stack.enter_context(subprocess.Popen(command, stdout=file))
        stack.callback(kdc.kill)
        while "to stop it" not in log.read_text():
            assert kdc.poll() is None
            time.sleep(0.2)


def test_check_proves_a_whole_run_with_kerberos(tmp_path):
    with SecuredCluster(tmp_path).running() as cluster:
        stranger = subprocess.run(
            [cluster.command, "fs", "-ls", "/"], capture_output=True, env={"HADOOP_USER_NAME": "alice"}
        )
        assert b"cannot authenticate" in stranger.stderr
        cluster.share_kernels()
        write("mrjob.conf", cluster.mrjob_conf())
        verdicts = cli("check", "-r", "hadoop", "--tasks", 1, "-o", "hdfs:///data/out").out.decode().splitlines()
        assert [line.split()[0] for line in verdicts] == ["ok"] * 8, verdicts
        assert "hdfs://master:8020/user/alice/tmp/mrjob/" in verdicts[0]
        assert not cluster.fs("-ls", "/data", "tmp/mrjob")
