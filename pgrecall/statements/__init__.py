"""Whether two sentences agree, differ or conflict."""
