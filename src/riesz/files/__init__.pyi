from .columns import Table as Table
from .tables import Hints as Hints
from .tables import read_table as read_table
from .writing import format_table as format_table
from .writing import write_table as write_table
