from .canvas import save as save
from .estimates import convergence as convergence
from .estimates import regularization_path as regularization_path
from .points import weighted_points as weighted_points
from .reconstructions import curve as curve
from .reconstructions import density_map as density_map
from .reconstructions import reconstruction as reconstruction
