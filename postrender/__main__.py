from postrender.cli import program

program()
