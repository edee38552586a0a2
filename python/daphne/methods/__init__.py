"""The method contract and the built-in methods. Importing a family registers its methods."""

from daphne.methods.base import Method as Method
from daphne.methods.base import Regressor as Regressor
from daphne.methods.base import SeriesForecaster as SeriesForecaster
from daphne.methods.base import SeriesStep as SeriesStep
from daphne.methods.base import Skip as Skip
from daphne.methods.base import TableForecaster as TableForecaster
from daphne.methods.base import TableStep as TableStep
from daphne.methods.base import Tabulator as Tabulator
from daphne.methods.chain import Chain as Chain
from daphne.methods.lags import Lags as Lags
from daphne.methods.naive import Drift as Drift
from daphne.methods.naive import Naive as Naive
from daphne.methods.naive import SeasonalMean as SeasonalMean
from daphne.methods.naive import SeasonalNaive as SeasonalNaive
from daphne.methods.panel import Context as Context
from daphne.methods.panel import Panel as Panel
from daphne.methods.regression import GLM as GLM
from daphne.methods.regression import LeastSquares as LeastSquares
from daphne.methods.table import Feature as Feature
from daphne.methods.table import Table as Table
