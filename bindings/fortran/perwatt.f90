! Marks the phases of a Fortran program; see perwatt/regions.h. Trailing blanks in a name are dropped.
module perwatt
  use, intrinsic :: iso_c_binding, only: c_char, c_double, c_null_char
  implicit none
  private
  public :: perwatt_region_begin, perwatt_region_end, perwatt_region_work

  ! One more than the longest name, so that a longer one is refused and not cut.
  integer, parameter :: name_room = 112

  interface
    subroutine c_begin(name) bind(c, name="perwatt_region_begin")
      import :: c_char
      character(kind=c_char), intent(in) :: name(*)
    end subroutine
    subroutine c_end(name) bind(c, name="perwatt_region_end")
      import :: c_char
      character(kind=c_char), intent(in) :: name(*)
    end subroutine
    subroutine c_work(name, amount) bind(c, name="perwatt_region_work")
      import :: c_char, c_double
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: amount
    end subroutine
  end interface

contains

  ! Concatenating would allocate at each call.
  pure subroutine terminate(name, text)
    character(len=*), intent(in) :: name
    character(kind=c_char, len=name_room + 1), intent(out) :: text
    integer :: length
    length = min(len_trim(name), name_room)
    text(1:length) = name(1:length)
    text(length + 1:length + 1) = c_null_char
  end subroutine

  subroutine perwatt_region_begin(name)
    character(len=*), intent(in) :: name
    character(kind=c_char, len=name_room + 1) :: text
    call terminate(name, text)
    call c_begin(text)
  end subroutine

  subroutine perwatt_region_end(name)
    character(len=*), intent(in) :: name
    character(kind=c_char, len=name_room + 1) :: text
    call terminate(name, text)
    call c_end(text)
  end subroutine

  subroutine perwatt_region_work(name, amount)
    character(len=*), intent(in) :: name
    real(c_double), intent(in) :: amount
    character(kind=c_char, len=name_room + 1) :: text
    call terminate(name, text)
    call c_work(text, amount)
  end subroutine

end module
