"""JupyterHub's settings for one class. `workbench hub` writes this file once; edit it freely."""

from traitlets.config import get_config

c = get_config()

c.JupyterHub.authenticator_class = "workbench.classroom.hub.accounts.ClassAuthenticator"
c.JupyterHub.spawner_class = "workbench.classroom.hub.spawner.LearnerSpawner"

# Limits for each learner. Above the memory limit, the learner's largest process is ended.
c.Spawner.mem_limit = "2G"
c.Spawner.cpu_limit = 1
c.LearnerSpawner.largest_file = "1G"
c.Spawner.environment = {"WORKBENCH_CACHE_MB": "512"}

# A whole room signs in at the same moment.
c.Spawner.start_timeout = 600
c.Spawner.http_timeout = 600

# With an --ip, the hub serves HTTPS. It makes its own certificate unless you name one:
# c.JupyterHub.ssl_cert = "/path/to/certificate.pem"
# c.JupyterHub.ssl_key = "/path/to/key.pem"
