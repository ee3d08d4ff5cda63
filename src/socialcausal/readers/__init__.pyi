from .agent_tables import read_agents as read_agents
from .agent_tables import read_group as read_group
from .agent_tables import read_links as read_links
from .agent_tables import read_values as read_values
from .covariates import read_covariates as read_covariates
from .networks import read_network as read_network
from .posts import Posts as Posts
from .posts import read_posts as read_posts
