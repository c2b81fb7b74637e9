! gfortran $(pkg-config --variable=fortran_module perwatt-regions) regions.f90 \
!   $(pkg-config --libs perwatt-regions) && perwatt measure -- ./a.out
program diffusion
  use perwatt
  implicit none
  integer, parameter :: cells = 100000
  double precision, allocatable :: heat(:)
  integer :: step

  allocate (heat(cells), source=0d0)
  heat(cells/2) = 1
  do step = 1, 100
    call perwatt_region_begin("step")
    heat(2:cells - 1) = (heat(1:cells - 2) + 2*heat(2:cells - 1) + heat(3:cells))/4
    call perwatt_region_work("step", dble(cells))
    call perwatt_region_end("step")
  end do
  print '(a, f6.4)', "peak ", maxval(heat)
end program
