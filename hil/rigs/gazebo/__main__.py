import os

from hil.rigs.gazebo import process

if __name__ == "__main__":
    arguments = process.command()
    os.chdir(process.FOLDER)
    os.execve(arguments[0], arguments, process.environment())
