"""Load DAG files and crontabs, and run their shell steps.

formats    Parses their text into DAG definitions. Pure
steps      Works out which processes a run starts, and with which variables. Pure
loaders    Reads the files
runner     Starts the processes, and collects their output
dagu       Calls Dagu's command line, for the DAGs that only Dagu can run
"""
